"""Thumb-2 for a tile: the multiplications, their loads, and the way back to int8.

r0 walks the panel and r1 the layer's stream of constants. For each pass over some channels the
stream holds the weight words, the first channel's index, and then each one's `REQUANTIZE_WORDS`.
"""

from functools import cache

from axle_export.compiler.dsp.tile import Tile
from axle_export.compiler.kernel import render
from axle_export.compiler.routine import Routine, code_bytes, cycles
from axle_export.graph import INT8_MAX, INT8_MIN

OPERANDS = ("r2", "r3", "r4", "r5", "r6", "r7")  # low registers have 16-bit loads
EVEN_SUMS, ODD_SUMS = ("r8", "r9", "r10"), ("r11", "r12", "lr")
REQUANTIZE_WORDS = 4
MAX_OFFSET = 4095
MAX_UNROLL = 32
LOOP_CYCLES = 8


@cache
def tile_routine(tile: Tile) -> Routine | None:
    """The fastest unrolling that fits the cache. None if the tile is too large to address."""
    farthest_load = 4 * (max(tile.taps) + (tile.positions - 1) * tile.position_stride + MAX_UNROLL)
    if max(farthest_load, (tile.positions - 1) * tile.channels + 1) > MAX_OFFSET:
        return None
    if 4 * (len(tile.steps(1)) + 2 * REQUANTIZE_WORDS * tile.pairs_at_once + 1) > MAX_OFFSET:
        return None
    candidates = []
    for unroll in range(1, min(tile.depth, MAX_UNROLL) + 1):
        passes, head = divmod(tile.depth, unroll)
        if passes == 1 and head:
            continue
        parts = _parts(tile, *((tile.depth, 0, 0) if passes == 1 else (head, unroll, passes)))
        straight = parts["head"] + parts["tail"]
        cost = cycles(straight) + (passes > 1) * passes * (cycles(parts["body"]) + LOOP_CYCLES)
        excess = max(0, code_bytes(straight + parts["body"]) - tile.code_bytes)
        candidates.append((excess, cost, unroll, passes if passes > 1 else 0, parts))
        if excess and not head:
            break
    _, cost, unroll, passes, parts = min(candidates, key=lambda candidate: candidate[:3])
    words = (tile.depth * len(tile.taps) + 2 * REQUANTIZE_WORDS) * tile.pairs_at_once + 1
    text = render(
        "dsp_tile.S",
        **parts,
        tile=tile,
        stream_bytes=4 * words * len(tile.first_channels),
        unroll=unroll,
        passes=passes,
    )
    return Routine(text, cost + LOOP_CYCLES)


def _parts(tile: Tile, head: int, unroll: int, passes: int) -> dict[str, list[str]]:
    """Code for the first `head` pairs, for a loop over the others, and for what follows it."""
    count = tile.positions * tile.pairs_at_once
    sums = (*EVEN_SUMS[:count], *ODD_SUMS[:count])
    first = _multiply(tile, head, first=True) if head else [f"mov {sum_}, #0" for sum_ in sums]
    if not passes:
        return {"head": first, "body": [], "tail": _requantize(tile, len(tile.steps(head)))}
    body = _multiply(tile, unroll, first=False)
    for code, pairs in ((first, head), (body, unroll)):
        code += [f"adds r0, #{4 * pairs}", f"add r1, #{4 * len(tile.steps(pairs))}"] * (pairs > 0)
    return {"head": first, "body": body, "tail": _requantize(tile, 0)}


def _multiply(tile: Tile, depth: int, first: bool) -> list[str]:
    """Loads come in bursts, as early as registers allow: all but a burst's first take one cycle."""
    steps = tile.steps(depth)
    free = list(OPERANDS if tile.blended or tile.depthwise else OPERANDS[:-1])
    held: dict[tuple[str, int], str] = {}
    queue: list[tuple[int, tuple[str, int]]] = []  # each load, with the step that first needs it
    for index, pairs in enumerate(steps):
        fresh = [pair for pair in pairs if not index or pair not in steps[index - 1]]
        queue += [(index, ("r1", index)), *((index, ("r0", pair)) for pair in fresh)]

    code = []
    for index, pairs in enumerate(steps):
        if queue and queue[0][0] == index:
            while free and queue and queue[0][1] not in held:
                base, word = source = queue.pop(0)[1]
                held[source] = free.pop(0)
                code.append(f"ldr {held[source]}, [{base}, #{4 * word}]")
        inputs = [held["r0", pair] for pair in pairs]
        starts = first and index < tile.pairs_at_once
        code += _step(tile, held["r1", index], inputs, index % tile.pairs_at_once, starts)
        following = steps[index + 1] if index + 1 < len(steps) else []
        free.append(held.pop(("r1", index)))
        free += [held.pop(("r0", pair)) for pair in pairs if pair not in following]
    return code


def _step(tile: Tile, weights: str, inputs: list[str], pair: int, first: bool) -> list[str]:
    """`pair` is the place of its two channels among those that are taken at once."""

    def products(sums: tuple[str, ...], factor: str, halves: str = "") -> list[str]:
        start, add = (f"smul{halves}", f"smla{halves}") if halves else ("smuad", "smlad")
        return [
            f"{start} {sum_}, {x}, {factor}" if first else f"{add} {sum_}, {x}, {factor}, {sum_}"
            for sum_, x in zip(sums[pair:], inputs, strict=False)
        ]

    if tile.depthwise:
        return [*products(EVEN_SUMS, weights, "bb"), *products(ODD_SUMS, weights, "tt")]
    if tile.blended:
        odd = products(ODD_SUMS, weights)
    else:
        odd = [f"sxtb16 {OPERANDS[-1]}, {weights}, ror #8", *products(ODD_SUMS, OPERANDS[-1])]
    return [*odd, f"sxtb16 {weights}, {weights}", *products(EVEN_SUMS, weights)]


def _requantize(tile: Tile, word: int) -> list[str]:
    """TFLM rounds twice. On a doubled sum, SMMLAR is the first rounding and starts the second."""
    output, scratch, *parameters = OPERANDS
    bias, mantissa, rounding, shift = parameters
    count = tile.positions * tile.pairs_at_once
    code = [f"sub {ODD_SUMS[n]}, {EVEN_SUMS[n]}" for n in range(count) if tile.blended]
    code += [f"ldr {output}, [sp, #OUTPUT]", f"ldr {scratch}, [r1, #{4 * word}]"]
    for channel in range(2 * tile.pairs_at_once):
        pair, is_odd = divmod(channel, 2)
        for register in parameters:
            word += 1
            code.append(f"ldr {register}, [r1, #{4 * word}]")
        code += [f"add {output}, {scratch}"] * (channel == 0)
        doubled = "asr #7" if is_odd and tile.blended else "lsl #1"
        for position in range(tile.positions):
            sum_ = (ODD_SUMS if is_odd else EVEN_SUMS)[pair + position]
            code.append(f"add {sum_}, {bias}, {sum_}, {doubled}")
            code.append(f"smmlar {scratch}, {sum_}, {mantissa}, {rounding}")
            if not tile.clamps_negatives:
                code.append(f"add {scratch}, {scratch}, {sum_}, asr #31")
            code += [f"asrs {scratch}, {shift}", *_clamp(scratch, *tile.limits)]
            place = position * tile.channels + min(channel * tile.gap, tile.channels - 1)
            code.append(f"strb {scratch}, [{output}, #{place}]")
    return [*code, *["adds r0, #4"] * tile.depthwise, f"add r1, #{4 * (word + 1)}"]


def _clamp(register: str, low: int, high: int) -> list[str]:
    code = [f"ssat {register}, #8, {register}"]
    for limit, beyond, needed in ((low, "lt", low > INT8_MIN), (high, "gt", high < INT8_MAX)):
        if needed:
            code += [
                f"cmp {register}, #{limit}",
                f"it {beyond}",
                f"mov{beyond} {register}, #{limit}",
            ]
    return code
