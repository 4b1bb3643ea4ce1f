"""W4 for TorchIO and MONAI: a cold epoch of each. Usage: patches_peers.py PER_VOLUME FILE..."""

import sys
import time
from collections.abc import Iterator

import torch
import torchio
from monai import data, transforms

PER_VOLUME, FILES = int(sys.argv[1]), sys.argv[2:]
SIDE, BATCH, STEP_SECONDS = 64, 4, 0.01


def with_torchio(workers: int) -> Iterator[torch.Tensor]:
    subjects = torchio.SubjectsDataset([torchio.Subject(t1=torchio.ScalarImage(path)) for path in FILES])
    queue = torchio.Queue(subjects, 64, PER_VOLUME, torchio.UniformSampler(SIDE), num_workers=workers)
    for batch in torchio.SubjectsLoader(queue, batch_size=BATCH):
        yield batch["t1"][torchio.DATA].float()


def with_monai() -> Iterator[torch.Tensor]:
    """It does less than the others: it never mixes the patches of different subjects."""
    load = transforms.LoadImage(image_only=True, ensure_channel_first=True, dtype=None)
    cut = transforms.RandSpatialCropSamples([SIDE] * 3, PER_VOLUME)
    volumes = data.Dataset(FILES, transforms.Compose([load, cut, transforms.CastToType(torch.float32)]))
    at_once = max(1, BATCH // PER_VOLUME)
    for batch in data.ThreadDataLoader(
        volumes, batch_size=at_once, shuffle=True, num_workers=2, use_thread_workers=True
    ):
        yield from batch.as_tensor().split(BATCH)


torch.set_num_threads(1)
for name, batches in {
    "TorchIO, 0 workers": with_torchio(0),
    "TorchIO, 2 workers": with_torchio(2),
    "MONAI": with_monai(),
}.items():
    start, count = time.perf_counter(), 0
    for batch in batches:
        assert batch.shape == (BATCH, 1, SIDE, SIDE, SIDE) and batch.dtype == torch.float32
        count += BATCH
        time.sleep(STEP_SECONDS)
    assert count == PER_VOLUME * len(FILES)
    print(f"{name}\t{count / (time.perf_counter() - start)}")
