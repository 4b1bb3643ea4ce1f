"""W5 for MONAI. Usage: jitter_monai.py SCHEDULES, or with no argument to print the schedules.

A schedule is a line: a name, and the seconds that the producer takes for each item.
"""

import math
import random
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

ITEMS, STEP, SIGMA, ROUNDS = 200, 0.004, 1.5, 5


def print_schedules() -> None:
    """Evenly spaced quantiles, so that every round has the same tail, and the same mean as the consumer's step."""
    spread = [math.exp(statistics.NormalDist(0, SIGMA).inv_cdf((at + 0.5) / ITEMS)) for at in range(ITEMS)]
    times = [STEP * value / statistics.fmean(spread) for value in spread]
    for seed in range(ROUNDS):
        print("constant", *[STEP] * ITEMS)
        print("lognormal", *random.Random(seed).sample(times, ITEMS))


def produce(times: list[str]) -> Iterator[int]:
    for item, seconds in enumerate(times):
        time.sleep(float(seconds))
        yield item


def measure(path: str) -> None:
    from monai.data import ThreadBuffer

    for name, *times in map(str.split, Path(path).read_text().splitlines()):
        for size in (1, 2, 8):
            start, busy = time.perf_counter(), 0.0
            for _ in ThreadBuffer(produce(times), buffer_size=size):
                began = time.perf_counter()
                time.sleep(STEP)
                end = time.perf_counter()
                busy += end - began
            print(f"{name} {size}\t{1 - busy / (end - start)}")


measure(sys.argv[1]) if len(sys.argv) > 1 else print_schedules()
