"""Thumb-2 for a tile: the multiplications and their loads.

r0 walks the panel and r1 the layer's stream of constants. For each pass over some channels the
stream holds any words that the sums start from, the weight words, the first channel's index less
that of the last pass, and each channel's words for its `Finish`.
"""

from functools import cache
from itertools import chain

from axle_export.compiler.dsp.tile import Tile
from axle_export.compiler.kernel import render
from axle_export.compiler.routine import Routine, code_bytes, cycles

OPERANDS = ("r2", "r3", "r4", "r5", "r6", "r7")  # low registers have 16-bit loads
SUMS = ("r8", "r9", "r10", "r11", "r12", "lr")
MAX_OFFSET = 4095
MAX_UNROLL = 32
LOOP_CYCLES, BRANCH_CYCLES = 8, 3


@cache
def tile_routine(tile: Tile) -> Routine | None:
    """The fastest unrolling that fits the cache. None if the tile is too large to address."""
    farthest_load = 4 * (max(tile.taps) + (tile.positions - 1) * tile.position_stride + MAX_UNROLL)
    if max(farthest_load, (tile.positions - 1) * tile.channels + tile.width) > MAX_OFFSET:
        return None
    if 4 * (len(tile.steps(1)) + tile.even.words * tile.width + tile.width + 1) > MAX_OFFSET:
        return None
    candidates = []
    for unroll in range(1, min(tile.depth, MAX_UNROLL) + 1):
        passes, head = divmod(tile.depth, unroll)
        if passes == 1 and head:
            continue
        parts = _parts(tile, *((tile.depth, 0, 0) if passes == 1 else (head, unroll, passes)))
        straight = parts["head"] + parts["tail"]
        cost = cycles(straight) + (passes > 1) * passes * (cycles(parts["body"]) + LOOP_CYCLES - 2)
        excess = max(0, code_bytes(straight + parts["body"]) - tile.code_bytes)
        candidates.append((excess, cost, unroll, passes if passes > 1 else 0, parts))
        if excess and not head:
            break
    _, cost, unroll, passes, parts = min(candidates, key=lambda candidate: candidate[:3])
    text = render("dsp_tile.S", **parts, tile=tile, unroll=unroll, passes=passes)
    return Routine(text, cost + BRANCH_CYCLES)


def _registers(tile: Tile) -> tuple[list[list[str]], list[str]]:
    """The sums as [channel][position], and the registers that are left."""
    pool = [*SUMS, *reversed(OPERANDS)]
    sums = [[pool.pop(0) for _ in range(tile.positions)] for _ in range(tile.width)]
    return sums, [register for register in OPERANDS if register in pool]


def _parts(tile: Tile, head: int, unroll: int, passes: int) -> dict[str, list[str]]:
    """Code for the first `head` pairs, for a loop over the others, and for what follows it."""
    sums, starts = _registers(tile)[0], tile.even.starts * tile.width
    first = [f"ldr {sums[word][-1]}, [r1, #{4 * word}]" for word in range(starts)]
    if head:
        first += _multiply(tile, head, first=True)
    elif starts:
        first += [f"mov {sum_}, {row[-1]}" for row in sums for sum_ in row[:-1]]
    else:
        first += [f"mov {sum_}, #0" for row in sums for sum_ in row]
    if not passes:
        return {"head": first, "body": [], "tail": _store(tile, starts + len(tile.steps(head)))}
    body = _multiply(tile, unroll, first=False)
    for code, pairs in ((first, head), (body, unroll)):
        code += [f"adds r0, #{4 * pairs}", f"add r1, #{4 * len(tile.steps(pairs))}"] * (pairs > 0)
    return {"head": first, "body": body, "tail": _store(tile, starts)}


def _multiply(tile: Tile, depth: int, first: bool) -> list[str]:
    """Loads come in bursts, as early as registers allow: all but a burst's first take one cycle."""
    steps, (sums, free) = tile.steps(depth), _registers(tile)
    spare = None if tile.blended else free.pop()
    starts = tile.even.starts * tile.width
    held: dict[tuple[str, int], str] = {}
    queue: list[tuple[int, tuple[str, int]]] = []  # each load, with the step that first needs it
    for index, pairs in enumerate(steps):
        fresh = [pair for pair in pairs if not index or pair not in steps[index - 1]]
        queue += [(index, ("r1", starts + index)), *((index, ("r0", pair)) for pair in fresh)]

    code = []
    for index, pairs in enumerate(steps):
        if queue and queue[0][0] == index:
            while free and queue and queue[0][1] not in held:
                base, word = source = queue.pop(0)[1]
                held[source] = free.pop(0)
                code.append(f"ldr {held[source]}, [{base}, #{4 * word}]")
        inputs, weights = [held["r0", pair] for pair in pairs], held.pop(("r1", starts + index))
        even, odd = sums[2 * (index % tile.pairs_at_once) :][:2]
        for row, widened, rotation in ((odd, spare, ", ror #8"), (even, weights, "")):
            code += [f"sxtb16 {widened}, {weights}{rotation}"] * bool(widened)
            before = row if index >= tile.pairs_at_once or not first else row[-1:] * len(row)
            for sum_, x, added in zip(row, inputs, before, strict=True):
                product = f"{sum_}, {x}, {widened or weights}"
                from_zero = before is not row and not starts
                code.append(f"smuad {product}" if from_zero else f"smlad {product}, {added}")
        following = steps[index + 1] if index + 1 < len(steps) else []
        free += [weights, *(held.pop(("r0", pair)) for pair in pairs if pair not in following)]
    return code


def _store(tile: Tile, word: int) -> list[str]:
    """Adding the index, which is negative, sets the carry in every pass but the last."""
    sums, (output, result, *free) = _registers(tile)
    odd_and_even = zip(chain(*sums[1::2]), chain(*sums[::2]), strict=True)
    code = [f"sub {odd}, {even}" for odd, even in odd_and_even if tile.blended]
    code += [f"ldr {output}, [sp, #OUTPUT]", f"ldr {result}, [r1, #{4 * word}]"]
    count, loaded = tile.even.words, list[list[str]]()
    for channel, row in enumerate(sums):
        if channel == len(loaded):
            while len(free) >= count and len(loaded) < tile.width:
                loaded.append([free.pop(0) for _ in range(count)])
                code += [f"ldr {r}, [r1, #{4 * at}]" for at, r in enumerate(loaded[-1], word + 1)]
                word += count
        code += [f"adds {output}, {result}"] * (channel == 0)
        for position, sum_ in enumerate(row):
            code += (tile.odd if channel % 2 else tile.even).code(sum_, loaded[channel], result)
            place = position * tile.channels + min(channel, tile.channels - 1)
            code.append(f"strb {result}, [{output}, #{place}]")
        free += loaded[channel] + row
    return [*code, f"add r1, #{4 * (word + 1)}"]
