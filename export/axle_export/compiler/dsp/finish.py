"""Thumb-2 for the way from a channel's sums back to int8, and the constants that it reads."""

from collections.abc import Sequence
from typing import NamedTuple

from axle_core.arrays import Array
from axle_export.compiler.filters import Filters
from axle_export.compiler.folding import fold
from axle_export.graph import INT8_MAX, INT8_MIN


class Finish(NamedTuple):
    gain: int
    """The sums come multiplied by this."""
    limits: tuple[int, int]
    clamps_negatives: bool
    shift: int | None
    """Of the folded form, where there is one."""

    @property
    def starts(self) -> int:
        """The words of a channel that its sums start from."""
        return int(self.shift is not None)

    @property
    def words(self) -> int:
        """Those that `code` reads."""
        return 2 if self.starts else 4

    @property
    def c_shift(self) -> str:
        return "AXLE_UNFOLDED" if self.shift is None else str(self.shift)

    def code(self, sum_: str, words: Sequence[str], result: str) -> list[str]:
        """It keeps the flags.

        TFLM rounds twice. On a doubled sum, SMMLAR is the first rounding and starts the second.
        """
        if self.shift is not None:
            code = [f"smmlar {result}, {sum_}, {words[0]}, {words[1]}"]
        else:
            bias, mantissa, rounding, shift = words
            doubled = "lsl #1" if self.gain == 1 else f"asr #{self.gain.bit_length() - 2}"
            code = [
                f"add {sum_}, {bias}, {sum_}, {doubled}",
                f"smmlar {result}, {sum_}, {mantissa}, {rounding}",
                *[f"add {result}, {result}, {sum_}, asr #31"] * (not self.clamps_negatives),
                f"asr {result}, {result}, {shift}",
            ]
        code.append(f"ssat {result}, #8, {result}" + f", asr #{self.shift}" * bool(self.shift))
        low, high = self.limits
        for limit, keep, needed in ((low, "bic", low > INT8_MIN), (high, "and", high < INT8_MAX)):
            away, back = ("add", "sub") if limit < 0 else ("sub", "add")  # clang takes no sign
            code += [
                f"{away} {result}, #{abs(limit)}",
                f"{keep} {result}, {result}, {result}, asr #31",
                f"{back} {result}, #{abs(limit)}",
            ] * needed
        return code


def finishes(filters: Filters, *gains: int) -> list[tuple[Finish, Array]]:
    """For each gain, with the words of each channel. Either all are folded or none is."""
    limits, clamps = filters.op.limits, filters.clamps_negatives
    folds = [(gain, folded) for gain in gains if (folded := fold(filters, gain))]
    if len(folds) < len(gains):
        return [(Finish(gain, limits, clamps, None), filters.requantization()) for gain in gains]
    return [(Finish(gain, limits, clamps, folded.shift), folded.words) for gain, folded in folds]
