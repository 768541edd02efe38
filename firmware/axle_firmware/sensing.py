"""How the node's ADXL372 is set up for a model, and brought to the model's rate."""

import math

import numpy as np

from axle_core.arrays import Array
from axle_core.bundle import Bundle
from axle_core.front_end import Signal

SENSOR_HZ, COUNTS_PER_G, COUNTS_PER_STEP = 3200, 160, 16
SLOWEST_SENSOR_HZ, NARROWEST_BAND_HZ = 400, 200  # the chip's codes count doublings from these
MODEL_RATES_HZ = (500, 2000)
PHASES = 40  # a multiple of five, so that the usual ratios fall exactly on a phase
FILTER_BITS, TAPS_PER_OUTPUT, CUT_OFF, KAISER_BETA = 14, 15, 0.46, 5


def can_watch(bundle: Bundle) -> bool:
    """Whether its model judges a wheel or a wheelset, from what an ADXL372 gives."""
    card, (slowest, fastest) = bundle.card.model, MODEL_RATES_HZ
    return (
        card is not None
        and card.task != "classes"
        and card.signal.counts_per_g == COUNTS_PER_G
        and slowest <= card.signal.rate_hz <= fastest
    )


def sensors_and_axes(signal: Signal) -> tuple[int, int]:
    return min(signal.channels, 2), max(signal.channels // 2, 1)


def chip_codes(signal: Signal) -> tuple[int, int]:
    """For its rate, and for the widest band that lies under half the model's rate."""
    ratios = (SENSOR_HZ / SLOWEST_SENSOR_HZ, signal.rate_hz / 2 / NARROWEST_BAND_HZ)
    rate, band = (int(math.log2(ratio)) for ratio in ratios)
    return rate, band


def resampling_filters(signal: Signal) -> Array:
    """[phase, tap], the oldest sample's first. Each sums to exactly one."""
    ratio = SENSOR_HZ / signal.rate_hz
    taps = 2 * math.ceil(TAPS_PER_OUTPUT * ratio / 2)
    offsets = np.arange(taps) - (taps / 2 - 1) - np.arange(PHASES)[:, None] / PHASES
    window = np.i0(KAISER_BETA * np.sqrt(1 - np.square(2 * offsets / taps)))
    shapes = np.sinc(2 * CUT_OFF * offsets / ratio) * window
    running = np.cumsum(shapes, axis=1) / shapes.sum(axis=1, keepdims=True)
    filters: Array = np.diff((running * 2**FILTER_BITS).round().astype(int), prepend=0)
    return filters


def resample_as_the_node(counts: Array, signal: Signal) -> Array:
    """The reference for `resampler.c`, from the first output whose filter is full."""
    filters, ratio = resampling_filters(signal), SENSOR_HZ / signal.rate_hz
    windows = np.lib.stride_tricks.sliding_window_view(counts, filters.shape[1])
    places = (np.arange(int(len(windows) / ratio)) * ratio * PHASES).round().astype(int)
    sums = (windows[places // PHASES] * filters[places % PHASES]).sum(axis=1)
    outputs: Array = (sums + 2 ** (FILTER_BITS - 1)) >> FILTER_BITS
    return outputs
