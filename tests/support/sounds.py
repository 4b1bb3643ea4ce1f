"""Writes sound files into a folder, each with what soundfile reads from it beside it. Usage: sounds.py FOLDER WHISPER"""

import contextlib
import io
import os
import sys
import tarfile
from pathlib import Path

import datasets
import numpy
import pyarrow
import pyarrow.parquet
import soundfile
import transformers

home, whisper = map(Path, sys.argv[1:3])
random = numpy.random.default_rng(2)


def sound(samples: int, channels: int) -> numpy.ndarray:
    time = numpy.arange(samples)[:, None]
    tones = numpy.sin(time * random.uniform(0.02, 0.4, channels)) * numpy.sin(time / 3000) ** 2
    return 0.7 * tones + 0.02 * random.standard_normal((samples, channels))


def record(path: Path) -> numpy.ndarray:
    samples = soundfile.read(path, dtype="float32", always_2d=True)[0].T
    numpy.save(home / f"{path.name}.npy", samples[None])
    return samples


KINDS = [("WAV", kind) for kind in ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"]]
KINDS += [("WAVEX", "PCM_24"), ("WAVEX", "FLOAT"), ("RF64", "PCM_16")]
KINDS += [("FLAC", kind) for kind in ["PCM_S8", "PCM_16", "PCM_24"]] + [("MP3", "MPEG_LAYER_III"), ("OGG", "VORBIS")]
(home / "clips").mkdir()
for form, kind in KINDS:
    surround = [] if form in ("MP3", "OGG") else [6]
    for channels, rate in [(1, 8000), (1, 16000), (2, 44100), *((count, 48000) for count in surround)]:
        path = home / f"clips/{kind}-{channels}-{rate}.{form.lower()}"
        soundfile.write(path, sound(rate // 2 + 13, channels), rate, kind, format=form)
        record(path)
soundfile.write(home / "surround.ogg", sound(4000, 3), 48000)
for folder in filter(None, [os.environ.get("BATCHLINE_CONFORMANCE_DIR")]):
    for path in Path(folder, "files/flac").glob("*.flac"):
        # It reads no FLAC of 12 bits.
        with contextlib.suppress(soundfile.LibsndfileError):
            record(path)

for seconds in [2, 31] if whisper.exists() else []:
    soundfile.write(home / f"speech-{seconds}.flac", sound(16000 * seconds + 77, 1), 16000)
    extract = transformers.WhisperFeatureExtractor.from_pretrained(whisper)
    features = extract(record(home / f"speech-{seconds}.flac")[0], sampling_rate=16000, return_tensors="np")
    numpy.save(home / f"features-{seconds}.npy", features.input_features)

clips = [path.read_bytes() for path in sorted((home / "clips").glob("*-1-8000.*"))]
schema = datasets.Features({"audio": datasets.Audio(sampling_rate=16000)}).arrow_schema
table = pyarrow.table({"audio": [{"bytes": clip, "path": None} for clip in clips]}, schema=schema)
pyarrow.parquet.write_table(table, home / "clips.parquet")
with tarfile.open(home / "clips.tar", "w") as tar:
    for at, clip in enumerate(clips):
        ending = {b"fLaC": "flac", b"OggS": "ogg", b"RIFF": "wav", b"RF64": "wav"}.get(clip[:4], "mp3")
        member = tarfile.TarInfo(f"{at:02}.{ending}")
        member.size = len(clip)
        tar.addfile(member, io.BytesIO(clip))
