"""What a user would write instead, on one thread. It answers each case on its input with a line of JSON.

A peer opens its data, and gives a function that goes through one epoch's batches. Of several peers, the fastest counts.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from types import SimpleNamespace

import numpy as np
import pyarrow
import torch
from peer_readers import Peer, readers
from peer_steps import steps


def timed(work: Callable[[], int]) -> float:
    """The median processor seconds for each unit of `work`, which says how many it has done, after a round that warms up."""
    times = []
    for _ in range(6):
        start, end, units = time.process_time(), time.perf_counter() + 0.02, work()
        while time.perf_counter() < end:
            units += work()
        times.append((time.process_time() - start) / units)
    return statistics.median(times[1:])


def measure(case: SimpleNamespace, peer: Peer) -> dict:
    epoch = peer()
    batches = list(epoch())
    shape = [len(batches[0])] if isinstance(batches[0], list) else list(np.shape(batches[0]))
    result = {"samples": sum(map(len, batches)), "shape": shape, "seconds": timed(lambda: sum(map(len, epoch())))}
    return result | ({"opening": timed(lambda: int(bool(peer())))} if getattr(case, "opens", False) else {})


torch.set_num_threads(1)
pyarrow.set_cpu_count(1)
for line in sys.stdin:
    case = SimpleNamespace(**json.loads(line))
    results = [measure(case, peer) for peer in (steps if hasattr(case, "side") else readers)(case)]
    fastest = {key: min(result[key] for result in results) for key in ("seconds", "opening") if key in results[0]}
    print(json.dumps(results[0] | fastest), flush=True)
