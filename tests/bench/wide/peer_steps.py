"""The usual ways to do each step in Python. Each batch is stacked, as a loader would."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path
from types import SimpleNamespace

import monai.transforms as mt
import nibabel
import numpy as np
import tokenizers
import torch
from peer_readers import Peer, grouped
from PIL import Image, ImageEnhance, ImageOps
from scipy import ndimage, signal
from torchvision.transforms import InterpolationMode, v2


def enhance(picture: Image.Image) -> Image.Image:
    for kind in random.sample([ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color], 3):
        picture = kind(picture).enhance(random.uniform(0.6, 1.4))
    return picture


def padded(rows: list[Sequence]) -> np.ndarray:
    batch = np.zeros((len(rows), max(map(len, rows)), *np.shape(rows[0][:1])[1:]), np.asarray(rows[0][:1]).dtype)
    for into, row in zip(batch, rows, strict=True):
        into[: len(row)] = row
    return batch


def steps(case: SimpleNamespace) -> list[Peer]:
    folder, size, square = Path(case.folder), case.batchSize, (case.side, case.side)

    def load(name: str) -> np.ndarray:
        return np.load(folder / f"{name}.npy")

    def batched(items: Sequence, make: Callable) -> Peer:
        return lambda: lambda: (make(items[at : at + size]) for at in range(0, len(items), size))

    def each(items: Sequence, step: Callable, stack: Callable = np.stack) -> Peer:
        return batched(items, lambda batch: stack([step(item) for item in batch]))

    def pillow(step: Callable) -> Peer:
        return each([Image.fromarray(x) for x in load("pixels")], lambda picture: np.atleast_3d(step(picture)))

    def tensors(step: Callable) -> Peer:
        pictures = list(torch.from_numpy(load("pixels")).permute(0, 3, 1, 2))
        return each(pictures, step, lambda rows: torch.stack(rows).permute(0, 2, 3, 1))

    def both(step: Callable) -> list[Peer]:
        return [pillow(step), tensors(step)]

    def mixed(step: Callable) -> Peer:
        labels = torch.from_numpy(load("labels")[:size]).long()
        pictures = torch.from_numpy(load("pixels")).permute(0, 3, 1, 2)
        return batched(pictures, lambda batch: step(batch.float(), labels)[0].permute(0, 2, 3, 1))

    def volumes(step: Callable) -> list[Peer]:
        return [each(load("volumes"), lambda volume: np.asarray(step(volume)))]

    def subjects(step: Callable) -> list[Peer]:
        def patch(path: Path) -> np.ndarray:
            volume, side = np.asarray(nibabel.load(path, mmap=False).dataobj)[None], case.cube // 2
            return np.asarray(step(volume))[:, :side, :side, :side]

        return [each([folder / "scan.nii"] * 2, patch)]

    def rescale(volume: np.ndarray) -> np.ndarray:
        low, high = np.percentile(volume, [1, 99]).astype(np.float32)
        return (volume.clip(low, high) - low) / (high - low)

    def log_mel(wave: torch.Tensor) -> torch.Tensor:
        """As torchaudio computes it. The bands' weights do not change the time."""
        return (bands @ torch.stft(wave, 400, 160, window=window, return_complex=True).abs().square()).log_()

    def hide(spectrogram: np.ndarray) -> np.ndarray:
        hidden, fill = spectrogram.copy(), spectrogram.mean()
        for view in (hidden, hidden, hidden.T, hidden.T):
            width = random.randrange(len(view) // 5)
            view[random.randrange(len(view) - width) :][:width] = fill
        return hidden

    def tokenize() -> list[Peer]:
        tokenizer = tokenizers.Tokenizer.from_file(f"{case.models}/{case.name.split(', ')[1]}/tokenizer.json").compile()
        texts = (folder / "few.txt").read_text().splitlines()
        return [
            lambda: lambda: (
                padded([np.from_dlpack(own.ids_dlpack) for own in tokenizer.encode_batch(rows)])
                for rows in grouped(texts, size)
            )
        ]

    bands, window = torch.rand(80, 201), torch.hann_window(400)
    mean, std = np.float32([0.5, 0.4, 0.3]), np.float32([0.2, 0.3, 0.4])
    classes = np.eye(1000 if case.size == "large" else 10, dtype=np.float32)
    standardise = v2.Compose([v2.ToDtype(torch.float32, scale=True), v2.Normalize(mean.tolist(), std.tolist())])
    peers = {
        "normalize": lambda: [
            batched(load("pixels"), lambda x: (x / np.float32(255) - mean) / std),
            tensors(standardise),
        ],
        "cast": lambda: [batched(load("pixels"), lambda x: x.astype(np.float32))],
        "reshape": lambda: [each(load("pixels"), np.ravel)],
        "resize": lambda: both(v2.Resize(square)),
        "resize, bicubic": lambda: both(v2.Resize(square, InterpolationMode.BICUBIC)),
        "resize, nearest": lambda: both(v2.Resize(square, InterpolationMode.NEAREST_EXACT)),
        "centerCrop": lambda: both(v2.CenterCrop(square)),
        "randomCrop": lambda: both(v2.RandomCrop(square, 4)),
        "randomResizedCrop": lambda: both(v2.RandomResizedCrop(square)),
        "letterbox": lambda: [pillow(lambda picture: ImageOps.pad(picture, square, Image.BILINEAR))],
        "randomFlip": lambda: both(v2.RandomHorizontalFlip(1)),
        "randomAffine": lambda: both(v2.RandomAffine(20)),
        "randomAffine, bilinear": lambda: both(v2.RandomAffine(20, interpolation=InterpolationMode.BILINEAR)),
        "colorJitter": lambda: [pillow(enhance)],
        "colorJitter, with hue": lambda: both(v2.ColorJitter(0.4, 0.4, 0.4, 0.1)),
        "grayscale": lambda: both(v2.Grayscale()),
        "gaussianNoise": lambda: [tensors(v2.GaussianNoise())],
        "gaussianBlur": lambda: [tensors(v2.GaussianBlur(7))],
        "randAugment": lambda: both(v2.RandAugment()),
        "trivialAugment": lambda: both(v2.TrivialAugmentWide()),
        "randomErasing": lambda: [tensors(v2.RandomErasing(1))],
        "channelsFirst": lambda: [batched(load("pixels"), lambda x: x.transpose(0, 3, 1, 2).copy())],
        "mixUp": lambda: [mixed(v2.MixUp(num_classes=10))],
        "cutMix": lambda: [mixed(v2.CutMix(num_classes=10))],
        "oneHot": lambda: [batched(load("classes"), classes.__getitem__)],
        "dropEmptyBoxes": lambda: [each(load("boxes"), lambda x: x[(x[:, 2:] - x[:, :2] >= 1).all(axis=1)], padded)],
        "convertBoxes": lambda: [batched(load("boxes"), lambda x: np.dstack([x[..., :2], x[..., :2] + x[..., 2:]]))],
        "resample, of sound": lambda: [each(load("waves"), lambda x: signal.resample_poly(x, 1, 3))],
        "melSpectrogram": lambda: [each(torch.from_numpy(load("waves")), log_mel, torch.stack)],
        "specAugment": lambda: [each(load("spectrograms"), hide)],
        "zScore": lambda: volumes(lambda x: (x - x.mean()) / x.std()),
        "rescale": lambda: volumes(rescale),
        "reorient": lambda: subjects(lambda x: x[:, ::-1, ::-1]),
        "resample": lambda: subjects(mt.Compose([mt.EnsureType(), mt.Spacing([1.3] * 3, dtype=np.float32)])),
        "cropOrPad": lambda: volumes(mt.ResizeWithPadOrCrop([case.cube] * 3)),
        "cropForeground": lambda: volumes(mt.CropForeground()),
        "randomAffine, of a volume": lambda: volumes(mt.RandAffine(1, rotate_range=[0.35] * 3)),
        "gaussianBlur, of a volume": lambda: volumes(
            lambda x: ndimage.gaussian_filter(x, (0, 1, 1, 1), mode="constant")
        ),
    }
    return tokenize() if case.name.startswith("tokenize") else peers[case.name]()
