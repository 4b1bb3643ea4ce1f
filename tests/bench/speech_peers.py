"""W10's clips and its peers. Usage: speech_peers.py clips FOLDER SHORTEST LONGEST, or speech_peers.py PEER FOLDER WHISPER

A peer prints the clips a second of the passes that begin within two seconds, and the mean of the first clip's features.
"""

import io
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy
import soundfile
import torch
import torchaudio

RATE, CLIPS = 16_000, 128


def write_clips(folder: Path, shortest: float, longest: float) -> None:
    """Speech with a room's noise, in 16 bits, of so many seconds."""
    text = Path("LICENSE-MIT").read_text()
    spoken = subprocess.run(["espeak-ng", "--stdout", text], capture_output=True, check=True).stdout
    speech, rate = soundfile.read(io.BytesIO(spoken), dtype="float32")
    speech = torchaudio.functional.resample(torch.from_numpy(speech), rate, RATE).numpy()
    random = numpy.random.default_rng(10)
    folder.mkdir(parents=True, exist_ok=True)
    for at in range(CLIPS):
        length = int(RATE * random.uniform(shortest, longest))
        start = random.integers(len(speech) - length)
        clip = 0.5 * speech[start : start + length] + 0.002 * random.standard_normal(length)
        soundfile.write(folder / f"{at:03}.flac", clip, RATE, "PCM_16")


def with_transformers(whisper: str) -> Callable[[numpy.ndarray], torch.Tensor]:
    from transformers import WhisperFeatureExtractor

    extract = WhisperFeatureExtractor.from_pretrained(whisper)
    return lambda clip: extract(clip, sampling_rate=RATE, return_tensors="pt").input_features[0]


def with_torchaudio(_whisper: str) -> Callable[[numpy.ndarray], torch.Tensor]:
    mel = torchaudio.transforms.MelSpectrogram(RATE, 400, hop_length=160, n_mels=80, norm="slaney", mel_scale="slaney")

    def features(clip: numpy.ndarray) -> torch.Tensor:
        padded = torch.nn.functional.pad(torch.from_numpy(clip), (0, 30 * RATE - len(clip)))
        logs = mel(padded)[:, :-1].clamp_(min=1e-10).log10_()
        return logs.clamp_(min=logs.max() - 8).add_(4).div_(4)

    return features


class Clips(torch.utils.data.Dataset):
    def __init__(self, folder: Path, features: Callable[[numpy.ndarray], torch.Tensor]) -> None:
        self.paths, self.features = sorted(folder.glob("*.flac")), features

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> torch.Tensor:
        return self.features(soundfile.read(self.paths[index], dtype="float32")[0])


if sys.argv[1] == "clips":
    write_clips(Path(sys.argv[2]), float(sys.argv[3]), float(sys.argv[4]))
else:
    torch.set_num_threads(1)
    make = {"transformers": with_transformers, "torchaudio": with_torchaudio}[sys.argv[1]]
    clips = Clips(Path(sys.argv[2]), make(sys.argv[3]))
    loader = torch.utils.data.DataLoader(clips, 16, num_workers=2, persistent_workers=True)
    means = [batch[0].double().mean().item() for batch in loader]
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < 2:
        count += sum(map(len, loader))
    print(count / (time.perf_counter() - start), means[0])
