"""Compare many random graphs with TFLM on all three back ends: many_graphs.py COUNT [FIRST_SEED]

A graph has its own inputs and two to a dozen operators. Several share a file, to save on compilers.
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from support.blocks import random_block, random_mobile_block
from support.exactness import assert_exact
from support.graphs import GraphMaker, random_graph
from support.targets import HOST_CC

GRAPHS_PER_FILE = 20
BLOCKS_EVERY, SANITIZED_EVERY = 6, 11


def check(seed):
    """Returns the number of operators, and any failure."""
    maker = GraphMaker(seed)
    if seed % BLOCKS_EVERY > 1:
        graph = random_graph(seed, GRAPHS_PER_FILE)
    elif seed % BLOCKS_EVERY:
        graph = maker.graph([random_mobile_block(maker) for _ in range(GRAPHS_PER_FILE)])
    else:
        graph = maker.graph([out for _ in range(GRAPHS_PER_FILE) for out in random_block(maker)])
    sanitized = seed % SANITIZED_EVERY == 0
    with tempfile.TemporaryDirectory() as folder:
        try:
            assert_exact(graph, Path(folder), seed, sanitized, HOST_CC if sanitized else ["cc"])
        except Exception as error:
            return len(graph.operators), f"seed {seed}: {error!r:.1500}"
    return len(graph.operators), None


def main(count, first=0):
    seeds = range(first, first + -(-count // GRAPHS_PER_FILE))
    operators = failures = 0
    with ProcessPoolExecutor() as pool:
        for done, (size, failure) in enumerate(pool.map(check, seeds), 1):
            operators, failures = operators + size, failures + bool(failure)
            if failure or done % 10 == 0 or done == len(seeds):
                figures = (
                    f"{done * GRAPHS_PER_FILE} graphs, {operators} operators, {failures} failed"
                )
                print(*filter(None, [failure, figures]), sep="\n", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])) if len(sys.argv) > 1 else __doc__)
