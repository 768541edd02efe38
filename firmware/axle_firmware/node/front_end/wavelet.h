/* Wavelet denoising. axle_core/front_end/wavelet.py is the reference. */
#ifndef AXLE_WAVELET_H
#define AXLE_WAVELET_H

#include <stdint.h>

/* Denoises a window in place. `scratch` holds FRONT_WINDOW + FRONT_TAPS values. */
void wavelet_denoise(int32_t *signal, int32_t *scratch);

#endif
