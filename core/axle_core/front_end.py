"""From raw sensor frames to the network's input, in the integers that the node uses.

This is the reference for the firmware's `front_end.c`, and training uses it too, so the network
never sees a signal that the node would not make.
"""

import math
from typing import Literal, Self

import numpy as np
import pywt
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field, model_validator

from axle_core.arrays import Array
from axle_core.stored import Record

TAP_BITS = 15
FRACTION_BITS = 4  # kept below a sensor count, so that the transform's rounding does not show
STEPS_PER_UNIT = 16  # of the int8 input; the waveform's unit is its RMS
LEVEL_STEPS_PER_OCTAVE = 8
LEVEL_OFFSET = 88  # centres the level plane on 128 counts RMS
PLANES = ("waveform", "level")
FRAMES_PER_BATCH = 128  # keeps the temporaries in cache


class FrontEnd(Record):
    """Remove the mean, denoise with a wavelet, and split the signal into shape and level."""

    wavelet: Literal["db8"] = "db8"
    levels: int = Field(default=3, ge=1, le=5)
    threshold_eighths: int = Field(default=4, ge=0, le=64)
    """The soft threshold, in eighths of the median magnitude of the finest details."""
    quietest_counts: int = Field(default=4, ge=1, le=1024)
    """A quieter window is not amplified further: it holds only the sensor's last bit."""

    def taps(self) -> Array:
        """The low-pass and high-pass analysis filters, [2, taps], in fixed point."""
        wavelet = pywt.Wavelet(self.wavelet)
        filters: Array = np.array([wavelet.rec_lo, wavelet.rec_hi]) * 2**TAP_BITS
        return filters.round().astype(np.int64)

    def __call__(self, frames: Array) -> Array:
        """Sensor counts [frames, window] to int8 input [frames, window, planes]."""
        batches = np.array_split(frames, max(1, len(frames) // FRAMES_PER_BATCH))
        return np.concatenate([self._planes(self.denoise(batch)) for batch in batches])

    def denoise(self, frames: Array) -> Array:
        """The denoised signal about its mean, with `FRACTION_BITS` below a count."""
        signal = frames.astype(np.int64) << FRACTION_BITS
        signal -= signal.sum(axis=1, keepdims=True) // signal.shape[1]
        taps, details = self.taps(), []
        for _ in range(self.levels):
            signal, detail = _analyse(signal, taps)
            details.append(detail)
        middle = details[0].shape[1] // 2
        median = np.partition(np.abs(details[0]), middle, axis=1)[:, middle, None]
        threshold = median * self.threshold_eighths // 8
        for detail in reversed(details):
            signal = _synthesise(signal, detail - detail.clip(-threshold, threshold), taps)
        return signal

    def _planes(self, signal: Array) -> Array:
        mean_squares = (signal * signal).sum(axis=1) // signal.shape[1]
        rms = np.array([math.isqrt(square) for square in mean_squares], np.int64)[:, None]
        rms = np.maximum(rms, self.quietest_counts << FRACTION_BITS)
        waveform = np.sign(signal) * ((np.abs(signal) * STEPS_PER_UNIT + rms // 2) // rms)
        octave = np.frexp(rms)[1] - 1
        level = (octave - 1) * LEVEL_STEPS_PER_OCTAVE + (rms * LEVEL_STEPS_PER_OCTAVE >> octave)
        planes = np.stack(np.broadcast_arrays(waveform, level - LEVEL_OFFSET), axis=-1)
        return planes.clip(-127, 127).astype(np.int8)


class Signal(Record):
    """What a model expects of its sensor, and how a frame becomes its input."""

    rate_hz: int = Field(default=2000, ge=100, le=100_000)
    window: int = Field(default=1024, ge=64, le=8192)
    channels: Literal[1] = 1
    unit: Literal["g"] = "g"
    counts_per_g: int = Field(default=160, ge=1)
    """160 is an ADXL372's sample as it lies in the FIFO: 0.1 g a step, in the top 12 bits."""
    front_end: FrontEnd = FrontEnd()

    @model_validator(mode="after")
    def _window_halves_evenly(self) -> Self:
        if self.window & (self.window - 1) or self.window >> self.front_end.levels < 16:
            raise ValueError("the window must be a power of two, with 16 values in the last level")
        return self

    def to_counts(self, acceleration_g: Array) -> Array:
        """What the sensor would deliver. Like a sensor, it clips at full scale."""
        counts: Array = np.round(acceleration_g * self.counts_per_g).clip(-32768, 32767)
        return counts.astype(np.int16)

    def frames(self, counts: Array) -> Array:
        """Cut a channel into consecutive windows, dropping what is left over."""
        return counts[: len(counts) // self.window * self.window].reshape(-1, self.window)

    def float_input(self, frames: Array) -> Array:
        """The float model's input, [frames, planes, window]."""
        planes = self.front_end(frames).transpose(0, 2, 1)
        return np.ascontiguousarray(planes, np.float32) / STEPS_PER_UNIT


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
