"""Writes the wide table's inputs, in a small and a large size. Usage: inputs.py FOLDER DICTIONARY"""

import gzip
import io
import json
import struct
import sys
import tarfile
import wave
import zipfile
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
from PIL import Image

PHOTOS = [f"/usr/share/backgrounds/mate/nature/{name}.jpg" for name in ("Storm", "Aqua", "YellowFlower", "Dune")]
FORMATS = {
    "baseline.jpg": ("RGB", {"quality": 88}),
    "progressive.jpg": ("RGB", {"quality": 88, "progressive": True}),
    "grey.jpg": ("L", {"quality": 88}),
    "lossy.webp": ("RGB", {"quality": 80}),
    "lossless.webp": ("RGB", {"lossless": True, "method": 2}),
    "rgb.png": ("RGB", {}),
    "palette.png": ("P", {}),
    "palette.gif": ("P", {}),
    "rgb.bmp": ("RGB", {}),
    "lzw.tif": ("RGB", {"compression": "tiff_lzw"}),
    "rgb.ppm": ("RGB", {}),
}
draw = np.random.default_rng(11)
photos = [Image.open(path).convert("RGB") for path in PHOTOS]
english = gzip.decompress(Path(sys.argv[2]).read_bytes())[1_000_000:13_000_000].decode("ascii", "ignore")
english = " ".join(english.split())


def cuts(count: int, width: int, height: int) -> list[Image.Image]:
    """Parts of the photographs, at up to three times the size that is asked for."""
    parts = []
    for at in range(count):
        photo = photos[at % len(photos)]
        zoom = min(3, photo.width / width, photo.height / height)
        left, top = (draw.uniform(0, max(0, room)) for room in np.subtract(photo.size, (zoom * width, zoom * height)))
        box = [int(edge) for edge in (left, top, left + zoom * width, top + zoom * height)]
        parts.append(photo.crop(box).resize((width, height), Image.LANCZOS))
    return parts


def pictures(folder: Path, large: bool) -> None:
    for at, picture in enumerate(cuts(2, 1400, 1050) if large else cuts(32, 120, 90)):
        for name, (mode, options) in FORMATS.items():
            picture.convert(mode).save(folder / f"{at}-{name}", **options)
    pixels = np.stack(cuts(4, 810, 610) if large else cuts(128, 53, 41))
    np.save(folder / "pixels.npy", pixels)
    np.save(folder / "labels.npy", draw.integers(0, 10, len(pixels), dtype=np.int32))
    boxes = np.sort(draw.uniform(0, 40, (256, 2000 if large else 8, 2, 2)), axis=2)
    np.save(folder / "boxes.npy", boxes.reshape(256, -1, 4).astype(np.float32))
    np.save(folder / "classes.npy", draw.integers(0, 1000 if large else 10, 4096, dtype=np.int32))


def volumes(folder: Path, large: bool) -> None:
    scan = nibabel.load("/usr/share/mricron/templates/ch2bet.nii.gz").get_fdata(dtype=np.float32)
    scan = scan[::2, ::2, ::2] if large else scan[::7, ::7, ::7]
    np.save(folder / "volumes.npy", np.stack([scan[None]] * (2 if large else 16)))
    for name in ("scan.nii", "scan.nii.gz"):
        nibabel.save(nibabel.Nifti1Image(scan.astype(np.int16), np.eye(4)), folder / name)


def arrays(folder: Path, large: bool) -> None:
    rows = draw.integers(0, 16, (2048, 4000) if large else (8192, 12), dtype=np.uint8)
    (folder / "rows.idx").write_bytes(struct.pack(">4B2I", 0, 0, 8, 2, *rows.shape) + rows.tobytes())
    np.save(folder / "rows.npy", rows)
    np.savez(folder / "stored.npz", x=rows)
    np.savez_compressed(folder / "deflated.npz", x=rows)
    np.save(folder / "tokens.npy", draw.integers(0, 50_000, (2048 * 2048 if large else 64 * 2048) + 1, dtype=np.uint16))


def archives(folder: Path, large: bool) -> None:
    """The members are arrays and pictures that need no decoding, so that the archive's own cost shows."""
    with tarfile.open(folder / "shard.tar", "w") as tar, zipfile.ZipFile(folder / "pictures.zip", "w", 8) as archive:
        for at, picture in enumerate(cuts(32, 300, 200) if large else cuts(256, 16, 12)):
            picture.save(file := io.BytesIO(), "ppm")
            archive.writestr(f"{at % 2}/{at}.ppm", file.getvalue())
            for ending, data in (("bin", picture.tobytes()), ("cls", b"%d" % (at % 10))):
                member = tarfile.TarInfo(f"{at:05}.{ending}")
                member.size = len(data)
                tar.addfile(member, io.BytesIO(data))
    (folder / "shard.tar.gz").write_bytes(gzip.compress((folder / "shard.tar").read_bytes(), 6))


def sounds(folder: Path, large: bool) -> None:
    clips = draw.integers(-3000, 3000, (16, 192_000 if large else 12_000), dtype=np.int16)
    np.save(folder / "waves.npy", clips / np.float32(32768))
    np.save(folder / "spectrograms.npy", draw.random((16, 80, clips.shape[1] // 160), np.float32))
    for at, clip in enumerate(clips):
        with wave.open(str(folder / f"{at}.wav"), "wb") as file:
            file.setparams((1, 2, 16_000, 0, "NONE", ""))
            file.writeframes(clip.tobytes())


def tables(folder: Path, large: bool) -> None:
    rows = 40_960 if large else 1024
    table = pd.DataFrame(draw.normal(0, 100, (rows, 12)).round(4), columns=list("abcdefghijkl"))
    table["kind"] = draw.integers(0, 10, rows)
    length = 4000 if large else 100
    text = pd.DataFrame({"text": [english[at * length : (at + 1) * length].strip() for at in range(1024)]})
    for name, frame in (("numbers", table), ("text", text)):
        frame.to_csv(folder / f"{name}.csv", index=False)
        frame.to_parquet(folder / f"{name}.parquet", compression="snappy" if name == "numbers" else "zstd")
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in frame.to_dict("records")))
    (folder / "text.txt").write_text("\n".join(text["text"]) + "\n")
    (folder / "few.txt").write_text("\n".join(text["text"][:64]) + "\n")


for size in ("small", "large"):
    (Path(sys.argv[1]) / size).mkdir(parents=True, exist_ok=True)
    for write in (pictures, volumes, arrays, archives, sounds, tables):
        write(Path(sys.argv[1]) / size, size == "large")
