"""A new flat is a chord of the wheel. All lengths are in one unit."""

import math


def flat_length(depth: float, radius: float) -> float:
    return math.sqrt(8 * radius * depth)


def flat_depth(length: float, radius: float) -> float:
    return length**2 / (8 * radius)
