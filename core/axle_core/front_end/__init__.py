"""From raw sensor frames to the network's input, in the integers that the node uses.

This is the reference for the firmware's front end, and training uses it too, so the network
never sees a signal that the node would not make.
"""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from axle_core.arrays import Array
from axle_core.front_end.wavelet import denoise, wavelet_taps
from axle_core.stored import Record

FRACTION_BITS = 4  # kept below a sensor count, so that the transform's rounding does not show
STEPS_PER_UNIT = 16  # of the int8 input; a waveform's unit is its RMS
FRAMES_PER_BATCH = 64  # keeps the temporaries in cache


class Rhythm(Record):
    """Whiten the signal, find the wheel's period, and average over revolutions. In samples."""

    order: int = Field(default=32, ge=2, le=32)
    shortest_period: int = Field(default=40, ge=40)
    longest_period: int = Field(default=1408, ge=64)
    reach: int = Field(default=1024, ge=64, le=1024)
    """How far to each side the average goes. Farther off, the speed has drifted."""


class FrontEnd(Record):
    """Remove the mean, denoise with a wavelet, and split the signal into shape and level."""

    wavelet: Literal["db8"] = "db8"
    levels: int = Field(default=3, ge=0, le=5)
    """0 leaves the wavelet step out."""
    threshold_eighths: int = Field(default=4, ge=0, le=64)
    """The soft threshold, in eighths of the median magnitude of the finest details."""
    quietest_counts: int = Field(default=4, ge=1, le=1024)
    """A quieter window is not amplified further: it holds only the sensor's last bit."""
    rhythm: Rhythm | None = None

    @property
    def planes(self) -> int:
        """For each channel: the waveform and its level; with `rhythm`, two more."""
        return 4 if self.rhythm else 2

    def taps(self) -> Array:
        return wavelet_taps(self.wavelet)

    def denoise(self, windows: Array) -> Array:
        """The denoised signal about its mean, with `FRACTION_BITS` below a count."""
        signal = windows.astype(np.int64) << FRACTION_BITS
        signal -= signal.sum(axis=1, keepdims=True) // signal.shape[1]
        if self.levels:
            return denoise(signal, self.taps(), self.levels, self.threshold_eighths)
        return signal

    def __call__(self, windows: Array, expected_periods: Array) -> Array:
        """Sensor counts [windows, samples] to int8 [windows, planes, samples]."""
        from axle_core.front_end import planes  # numba takes a while to import

        signals, quietest = self.denoise(windows), self.quietest_counts << FRACTION_BITS
        out = np.empty((len(windows), self.planes, windows.shape[1]), np.int8)
        planes.plain_planes(signals, quietest, out)
        if rhythm := self.rhythm:
            settings = (rhythm.order, rhythm.shortest_period, rhythm.longest_period, rhythm.reach)
            planes.add_rhythm_planes(signals, quietest, expected_periods.astype(int), settings, out)
        return out


class Signal(Record):
    """What a model expects of its sensors, and how a frame becomes its input.

    A frame is int16: a window of each channel, one after another. With `rhythm` there follow the
    shortest and the longest period that the train's speed allows, or zeros if that is not known.
    """

    rate_hz: int = Field(default=2000, ge=100, le=100_000)
    window: int = Field(default=1024, ge=64, le=8192)
    channels: Literal[1, 2, 4] = 1
    """A wheel's vertical one; a wheelset's left and right; or each of those and its lateral one."""
    unit: Literal["g"] = "g"
    counts_per_g: int = Field(default=160, ge=1)
    """160 is an ADXL372's sample as it lies in the FIFO: 0.1 g a step, in the top 12 bits."""
    front_end: FrontEnd = FrontEnd()

    @model_validator(mode="after")
    def _window_suits_the_front_end(self) -> Self:
        if self.window & (self.window - 1) or self.window >> self.front_end.levels < 16:
            raise ValueError("the window must be a power of two, with 16 values in the last level")
        rhythm = self.front_end.rhythm
        if rhythm and not rhythm.shortest_period < rhythm.longest_period <= 0.75 * self.window:
            raise ValueError("the periods must rise, to at most three quarters of the window")
        return self

    @property
    def window_s(self) -> float:
        return self.window / self.rate_hz

    @property
    def planes(self) -> int:
        return self.channels * self.front_end.planes

    @property
    def frame_values(self) -> int:
        return self.channels * self.window + (2 if self.front_end.rhythm else 0)

    def to_counts(self, acceleration_g: Array) -> Array:
        """What the sensor would deliver. Like a sensor, it clips at full scale."""
        counts: Array = np.round(acceleration_g * self.counts_per_g).clip(-32768, 32767)
        return counts.astype(np.int16)

    def frames(self, windows: Array, expected_periods: Array) -> Array:
        """From counts [frames, channels, window] and periods [frames, 2]."""
        values = [windows.reshape(len(windows), -1), expected_periods]
        return np.concatenate(values, axis=1, dtype=np.int16)[:, : self.frame_values].copy()

    def windows(self, frames: Array) -> Array:
        """The counts in frames, as [frames, channels, window]."""
        return frames[:, : self.channels * self.window].reshape(-1, self.channels, self.window)

    def refilled(self, frames: Array, windows: Array) -> Array:
        """The same frames with other counts, which need not be whole."""
        return self.frames(
            self.to_counts(windows / self.counts_per_g), frames[:, windows[0].size :]
        )

    def int8_input(self, frames: Array) -> Array:
        """[frames, window, planes]."""
        planes = np.empty((len(frames), self.window, self.planes), np.int8)
        for start in range(0, len(frames), FRAMES_PER_BATCH):
            batch = frames[start : start + FRAMES_PER_BATCH]
            periods = batch[:, self.channels * self.window :].repeat(self.channels, axis=0)
            made = self.front_end(self.windows(batch).reshape(-1, self.window), periods)
            planes[start : start + len(batch)] = made.reshape(len(batch), -1, self.window).mT
        return planes

    def float_input(self, frames: Array) -> Array:
        """The float model's input, [frames, planes, window]. In memory the planes stay last."""
        return (self.int8_input(frames) / np.float32(STEPS_PER_UNIT)).mT
