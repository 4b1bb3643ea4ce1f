"""W8 for torchvision and W9 for MONAI. Prints what recipes.cpp does. Usage: recipes_peers.py PEER FILE..."""

import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import torch

PEER, FILES = sys.argv[1], sys.argv[2:]
Epoch = Callable[[], Iterable[torch.Tensor]]


def with_torchvision() -> Callable[[], Epoch]:
    """Either the workers make whole batches, or they hand over bytes, which are a quarter of the size."""
    from torchvision.io import decode_jpeg, read_file
    from torchvision.transforms import v2

    paths, sends_bytes = sorted(map(str, Path(FILES[0]).glob("*.jpg"))), "bytes" in PEER
    early = v2.Compose([v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), v2.TrivialAugmentWide()])
    standardise = v2.Normalize([123.675, 116.28, 103.53], [58.395, 57.12, 57.375], inplace=True)
    late, mix = v2.Compose([standardise, v2.RandomErasing(inplace=True)]), v2.MixUp(num_classes=1000)

    def finish(images: Iterable[torch.Tensor], labels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        batch = torch.empty(len(labels), 3, 224, 224)
        for row, image in zip(batch, images):
            late(row.copy_(image))
        return mix(batch, labels)

    def collate(indices: list[int]) -> tuple[torch.Tensor, torch.Tensor]:
        images, labels = (
            [early(decode_jpeg(read_file(paths[at]), "RGB")) for at in indices],
            torch.tensor(indices) % 1000,
        )
        return (torch.stack(images), labels) if sends_bytes else finish(images, labels)

    def start() -> Epoch:
        workers = {"num_workers": 2, "persistent_workers": True}
        loader = torch.utils.data.DataLoader(range(len(paths)), 64, shuffle=True, collate_fn=collate, **workers)
        return lambda: ((finish(*batch) if sends_bytes else batch)[0] for batch in loader)

    return start


def with_monai() -> Callable[[], Epoch]:
    """As in its tutorial on fast training, the places of the labels are cached too, and no history is kept."""
    from monai import data, transforms

    both, modes = ["t1", "seg"], ["bilinear", "nearest"]

    class Centres(transforms.Transform):
        def __call__(self, subject: dict) -> dict:
            labels = subject["seg"].as_tensor().ravel()
            places = {"fg": (labels == 82).nonzero()[:, 0], "bg": (labels == 0).nonzero()[:, 0]}
            return {name: subject[name].as_tensor() for name in both} | places

    steps = [
        transforms.LoadImaged(both, ensure_channel_first=True),
        transforms.Orientationd(both, "RAS", labels=None),
        transforms.Spacingd(both, [1.25] * 3, mode=modes, dtype=torch.float32),
        transforms.NormalizeIntensityd("t1"),
        Centres(),
        transforms.RandCropByPosNegLabeld(
            both, "seg", [48] * 3, num_samples=8, fg_indices_key="fg", bg_indices_key="bg"
        ),
        transforms.SelectItemsd(both),
        transforms.RandAffined(
            both, [48] * 3, 1, [math.radians(12)] * 3, scale_range=[0.1] * 3, mode=modes, cache_grid=True
        ),
    ]

    def start() -> Epoch:
        subjects = [dict(zip(both, pair)) for pair in zip(FILES[::2], FILES[1::2])]
        cached = data.CacheDataset(subjects, transforms.Compose(steps), num_workers=2, progress=False, copy_cache=False)
        data.set_track_meta(False)
        workers = {"num_workers": 2, "use_thread_workers": True} if "workers" in PEER else {}
        loader = data.ThreadDataLoader(cached, shuffle=True, **workers)
        return lambda: (batch["t1"] for batch in loader)

    return start


def rates(start: Callable[[], Epoch], epochs: int, shape: tuple[int, ...]) -> Iterator[float]:
    since, epoch = time.perf_counter(), start()
    for _ in range(epochs):
        shapes = [batch.shape for batch in epoch()]
        assert set(shapes) == {shape}, shapes
        yield len(shapes) * shape[0] / (time.perf_counter() - since)
        since = time.perf_counter()


torch.set_num_threads(2 if PEER == "MONAI" else 1)
if "MONAI" in PEER:
    print(*rates(with_monai(), 4, (8, 1, 48, 48, 48)), sep="\n")
else:
    print(*rates(with_torchvision(), 2, (64, 3, 224, 224)), sep="\n")
