"""Writes the clips in sounds/, and records what torchaudio makes of a waveform in sounds.json.gz."""

import base64
import gzip
import json
from pathlib import Path

import numpy
import soundfile
import torch
from torchaudio import functional, transforms

FOLDER = Path(__file__).parent
random = numpy.random.default_rng(1)


def sound(rate: int, seconds: float, channels: int) -> numpy.ndarray:
    """A rising tone in faint noise, with a click that makes the lossy encoders use their short blocks."""
    time = numpy.arange(round(rate * seconds))[:, None] / rate
    wave = 0.4 * numpy.sin(2 * numpy.pi * (200 + 1500 * time) * time * numpy.arange(1, channels + 1))
    wave[len(wave) // 2 :][:20] += 0.4
    return wave + 0.01 * random.standard_normal(wave.shape)


def stored(tensor: torch.Tensor) -> dict:
    data = base64.b64encode(tensor.float().contiguous().numpy().tobytes()).decode()
    return {"dtype": "float32", "shape": list(tensor.shape), "data": data}


(FOLDER / "sounds").mkdir(exist_ok=True)
soundfile.write(FOLDER / "sounds/second.wav", sound(16000, 1, 1), 16000)
soundfile.write(FOLDER / "sounds/short.flac", sound(11025, 0.11, 2), 11025)
soundfile.write(FOLDER / "sounds/stereo.mp3", sound(44100, 0.2, 2), 44100)
soundfile.write(FOLDER / "sounds/stereo.ogg", sound(22050, 0.3, 2), 22050)

wave = torch.from_numpy(sound(16000, 0.05, 1)[:, 0]).float()
SHARP = {"lowpass_filter_width": 64, "rolloff": 0.9475937167399596, "resampling_method": "sinc_interp_kaiser"}
THEIRS = {"lowpassFilterWidth": 6, "rolloff": 0.99, "window": "hann"}
cases = []
for rate in [8000, 11025, 22050]:
    cases.append(("resample", {"from": 16000, "rate": rate}, functional.resample(wave.double(), 16000, rate, **SHARP)))
    cases.append(("resample", {"from": 16000, "rate": rate, **THEIRS}, functional.resample(wave.double(), 16000, rate)))
NAMES = {"fftSize": "n_fft", "hop": "hop_length", "mels": "n_mels", "windowLength": "win_length"}
NAMES |= {"minFrequency": "f_min", "maxFrequency": "f_max", "melScale": "mel_scale"}
LOGS = {None: lambda values: values, "natural": lambda values: values.clamp(1e-10).log()}
LOGS["decibels"] = transforms.AmplitudeToDB()
for options in [
    {},
    {"fftSize": 512, "windowLength": 400, "hop": 160, "mels": 40, "log": "natural"},
    {"fftSize": 462, "mels": 23, "minFrequency": 60, "maxFrequency": 7000, "log": "decibels", "center": False},
    {"fftSize": 256, "windowLength": 201, "hop": 33, "mels": 20, "power": 1, "melScale": "slaney", "norm": "slaney"},
]:
    theirs = {NAMES.get(name, name): value for name, value in options.items() if name != "log"}
    made = LOGS[options.get("log")](transforms.MelSpectrogram(**theirs).double()(wave.double()))
    cases.append(("melSpectrogram", {"sampleRate": 16000, **options}, made))
listed = [{"step": step, "options": options, "result": stored(result)} for step, options, result in cases]
(FOLDER / "sounds.json.gz").write_bytes(
    gzip.compress(json.dumps({"wave": stored(wave), "cases": listed}).encode(), mtime=0)
)
