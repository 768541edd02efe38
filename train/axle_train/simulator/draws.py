"""Ranges, and random draws from them."""

from typing import NamedTuple

from numpy.random import Generator


class Span(NamedTuple):
    low: float
    high: float

    def uniform(self, rng: Generator) -> float:
        return rng.uniform(self.low, self.high)

    def log_uniform(self, rng: Generator) -> float:
        return self.log_point(rng.random())

    def log_point(self, share: float) -> float:
        """The value `share` of the way from low to high, on a logarithmic scale."""
        return float(self.low * (self.high / self.low) ** share)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return Span(low, high).log_uniform(rng)
