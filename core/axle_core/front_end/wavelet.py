"""Wavelet denoising in fixed point: the reference for the firmware's `wavelet.c`."""

import numpy as np
import pywt
from numpy.lib.stride_tricks import sliding_window_view

from axle_core.arrays import Array

TAP_BITS = 15


def wavelet_taps(name: str) -> Array:
    """The low-pass and high-pass analysis filters, [2, taps]."""
    wavelet = pywt.Wavelet(name)
    filters: Array = np.array([wavelet.rec_lo, wavelet.rec_hi]) * 2**TAP_BITS
    return filters.round().astype(np.int64)


def denoise(signal: Array, taps: Array, levels: int, threshold_eighths: int) -> Array:
    """Shrink the details of each row by a share of the median magnitude of its finest ones."""
    details = []
    for _ in range(levels):
        signal, detail = _analyse(signal, taps)
        details.append(detail)
    middle = details[0].shape[1] // 2
    median = np.partition(np.abs(details[0]), middle, axis=1)[:, middle, None]
    threshold = median * threshold_eighths // 8
    for detail in reversed(details):
        signal = _synthesise(signal, detail - detail.clip(-threshold, threshold), taps)
    return signal


def _filter(windows: Array, taps: Array) -> Array:
    # Doubles hold these sums exactly, and only they have a fast matrix product.
    sums = windows.astype(np.float64).reshape(-1, len(taps)) @ taps.astype(np.float64)
    rounded = (sums.astype(np.int64) + (1 << TAP_BITS - 1)) >> TAP_BITS
    return rounded.reshape(len(windows), -1, 2)


def _analyse(signal: Array, taps: Array) -> tuple[Array, Array]:
    """One level of the periodic transform, aligned like PyWavelets' `periodization`."""
    length = taps.shape[1]
    wrapped = np.pad(signal, ((0, 0), (length // 2 - 1, length // 2 - 1)), mode="wrap")
    bands = _filter(sliding_window_view(wrapped, length, axis=1)[:, ::2], taps.T)
    return bands[..., 0], bands[..., 1]


def _synthesise(approximation: Array, detail: Array, taps: Array) -> Array:
    """The transpose of `_analyse`, which is its inverse because the wavelet is orthogonal."""
    length = taps.shape[1]
    bands = np.stack([approximation, detail], axis=-1).reshape(len(detail), -1)
    wrapped = np.pad(bands, ((0, 0), (length - 2, 0)), mode="wrap")
    by_phase = taps.reshape(2, -1, 2)[:, ::-1].transpose(1, 0, 2).reshape(length, 2)
    signal = _filter(sliding_window_view(wrapped, length, axis=1)[:, ::2], by_phase)
    return np.roll(signal.reshape(bands.shape), 1 - length // 2, axis=1)
