"""Shuffled epochs of an NPY file with NumPy, in memory and through memmap. Usage: files_numpy.py FILE"""

import sys
import time

import numpy as np

arrays = {"numpy, in memory": np.load(sys.argv[1]), "numpy, memmap": np.load(sys.argv[1], mmap_mode="r")}
for _ in range(5):
    for name, array in arrays.items():
        start = time.perf_counter()
        order = np.random.default_rng().permutation(len(array))
        rows = sum(len(array[order[at : at + 256]]) for at in range(0, len(order), 256))
        print(f"{name}\t{rows / (time.perf_counter() - start)}")
