"""The usual ways to read each format in Python."""

import io
import itertools
import json
import random
import tarfile
import wave
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace

import nibabel
import numpy as np
import pandas as pd
import pyarrow.json
import pyarrow.parquet
from PIL import Image

Epoch = Callable[[], Iterable]
Peer = Callable[[], Epoch]


def grouped(items: Iterable, size: int) -> Iterator[list]:
    items = iter(items)
    while group := list(itertools.islice(items, size)):
        yield group


def readers(case: SimpleNamespace) -> list[Peer]:
    folder, size = Path(case.folder), case.batchSize
    kind = "text" if case.field == "text" else "numbers"

    def gathered(count: int, take: Callable[[np.ndarray], Sequence]) -> Epoch:
        return lambda: map(take, np.split(np.random.permutation(count), range(size, count, size)))

    def array(rows: np.ndarray) -> Epoch:
        return gathered(len(rows), rows.__getitem__)

    def each(items: Sequence, load: Callable) -> Epoch:
        return gathered(len(items), lambda indices: np.stack([load(items[at]) for at in indices]))

    def columns(table: pd.DataFrame | pyarrow.Table) -> Epoch:
        arrays = [np.asarray(table[name]) for name in getattr(table, "column_names", None) or table]
        return gathered(len(table), lambda indices: [column[indices] for column in arrays][0])

    def decode(data: bytes) -> np.ndarray:
        picture = Image.open(io.BytesIO(data))
        return np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))

    def sound(data: bytes) -> np.ndarray:
        with wave.open(io.BytesIO(data)) as file:
            return np.frombuffer(file.readframes(file.getnframes()), np.int16) / np.float32(32768)

    def in_order(rows: Sequence) -> Iterator:
        return (np.array(rows[at : at + size]) for at in range(0, len(rows), size))

    def tokens(streamed: bool) -> Epoch:
        length = 2048 if case.size == "large" else 64
        ids = np.load(folder / "tokens.npy", mmap_mode="r" if streamed else None)
        x, y = ids[:-1].reshape(-1, length), ids[1:].reshape(-1, length)
        if streamed:
            return lambda: (
                [part[at : at + size].astype(np.int32) for part in (x, y)][0] for at in range(0, len(x), size)
            )
        return gathered(len(x), lambda indices: [part[indices].astype(np.int32) for part in (x, y)][0])

    def tar_sample(tar: tarfile.TarFile, pair: list[tarfile.TarInfo]) -> np.ndarray:
        return [np.frombuffer(tar.extractfile(pair[0]).read(), np.uint8), int(tar.extractfile(pair[1]).read())][0]

    def tar_index() -> Epoch:
        tar = tarfile.open(folder / "shard.tar")
        return each(list(grouped(tar.getmembers(), 2)), lambda pair: tar_sample(tar, pair))

    def tar_stream(name: str) -> Iterator:
        with tarfile.open(folder / name, "r|*") as tar:
            members = (np.frombuffer(tar.extractfile(member).read(), np.uint8) for member in tar)
            yield from (np.stack(group[::2]) for group in grouped(members, 2 * size))

    def zipped() -> Epoch:
        archive = zipfile.ZipFile(io.BytesIO((folder / "pictures.zip").read_bytes()))
        return each(archive.namelist(), lambda name: decode(archive.read(name)))

    def json_stream() -> Iterator:
        with open(folder / f"{kind}.jsonl") as lines:
            for rows in grouped(map(json.loads, lines), size):
                yield [(list if kind == "text" else np.array)([row[key] for row in rows]) for key in rows[0]][0]

    def parquet_stream() -> Iterator:
        for batch in pyarrow.parquet.ParquetFile(folder / f"{kind}.parquet").iter_batches(size, use_threads=False):
            yield [column.to_numpy(zero_copy_only=False) for column in batch.columns][0]

    def lines() -> Epoch:
        texts = (folder / "text.txt").read_text().splitlines()
        return gathered(len(texts), lambda indices: [texts[at] for at in indices])

    def line_stream() -> Iterator:
        with open(folder / "text.txt") as file:
            yield from grouped((line.rstrip("\n") for line in file), size)

    def scan(name: str) -> np.ndarray:
        return np.asarray(nibabel.load(folder / name, mmap=False).dataobj)

    def cut(volume: np.ndarray, corners: Iterable) -> np.ndarray:
        side = case.patchSize
        return np.array([volume[None, x : x + side, y : y + side, z : z + side] for x, y, z in corners])

    def patches(name: str) -> Iterator:
        for volume in (scan(name) for _ in range(2)):
            yield cut(volume, [[random.randint(0, n - case.patchSize) for n in volume.shape] for _ in range(size)])

    def grid() -> Epoch:
        volume, side = scan("scan.nii"), case.patchSize
        starts = [sorted({*range(0, n - side, side), n - side}) for n in volume.shape]
        return lambda: (cut(volume, corners) for corners in grouped(itertools.product(*starts), size))

    if hasattr(case, "ending"):
        return [lambda: each([(folder / f"{at}-{case.ending}").read_bytes() for at in range(case.count)], decode)]
    width = 4000 if case.size == "large" else 12
    one_thread = pyarrow.json.ReadOptions(use_threads=False)
    peers = {
        "IDX": lambda: array(np.fromfile(folder / "rows.idx", np.uint8, offset=12).reshape(-1, width)),
        "NPY": lambda: array(np.load(folder / "rows.npy")),
        "NPY by range": lambda: array(np.load(folder / "rows.npy", mmap_mode="r")),
        "NPY, streamed": lambda: lambda: in_order(np.load(folder / "rows.npy", mmap_mode="r")),
        "NPZ": lambda: array(np.load(folder / "stored.npz")["x"]),
        "deflated NPZ": lambda: array(np.load(folder / "deflated.npz")["x"]),
        "tokens": lambda: tokens(False),
        "tokens, streamed": lambda: lambda: tokens(True)(),
        "tar": tar_index,
        "tar, streamed": lambda: lambda: tar_stream("shard.tar"),
        "gzipped tar, streamed": lambda: lambda: tar_stream("shard.tar.gz"),
        "zip": zipped,
        "WAV": lambda: each([(folder / f"{at}.wav").read_bytes() for at in range(16)], sound),
        f"CSV of {kind}": lambda: columns(pd.read_csv(folder / f"{kind}.csv")),
        f"JSONL of {kind}": lambda: columns(pyarrow.json.read_json(folder / f"{kind}.jsonl", one_thread)),
        f"JSONL of {kind}, streamed": lambda: json_stream,
        f"Parquet of {kind}": lambda: columns(
            pyarrow.parquet.read_table(folder / f"{kind}.parquet", use_threads=False)
        ),
        f"Parquet of {kind}, streamed": lambda: parquet_stream,
        "lines": lines,
        "lines, streamed": lambda: line_stream,
        "patches of NIfTI": lambda: lambda: patches("scan.nii"),
        "patches of gzipped NIfTI": lambda: lambda: patches("scan.nii.gz"),
        "grid of NIfTI": grid,
    }
    return [peers[case.name]]
