import argparse
from collections.abc import Callable, Iterator
from itertools import product

from benchmarks.rollouts.held import deployments, refreshes
from benchmarks.rollouts.scene import DEFAULT_DELAY
from benchmarks.rollouts.unheld import unheld

SIZES = list(product((1, 3, 200), (1, 12)))
TABLES: dict[str, Callable[[], Iterator[str]]] = {
    "held": lambda: deployments([(1, *size) for size in SIZES]),
    "halves": lambda: deployments([(1, 3, 1), (1, 3, 12), (1, 200, 1)], DEFAULT_DELAY),
    "many": lambda: deployments([(300, 2, 1)]),
    "refreshes": lambda: refreshes(SIZES),
    "unheld": unheld,
}

parser = argparse.ArgumentParser("python -m benchmarks.rollouts")
parser.add_argument("tables", nargs="*", choices=TABLES)
for table in parser.parse_args().tables or TABLES:
    for row in TABLES[table]():
        print(row, flush=True)
