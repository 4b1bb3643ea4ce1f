"""Writes references.json.gz: what torchvision, Pillow, MONAI and transformers make of some small inputs.

It needs those libraries with torch, and Debian's mate-backgrounds. Each case has its steps as a pipeline writes them, and
every outcome that the reference can have, with its chance.
"""

import base64
import gzip
import json
from pathlib import Path

import nibabel
import numpy as np
import torch
import transformers
from monai import transforms as monai
from monai.data import MetaTensor
from PIL import Image, ImageOps
from torchvision import tv_tensors
from torchvision.transforms import InterpolationMode, v2
from transformers.models.auto.image_processing_auto import AutoImageProcessor

MODELS = ["google/vit-base-patch16-224", "facebook/dinov2-small", "microsoft/resnet-50"]
# Of a model's input, every so many values are kept.
STRIDE = 101
RANDOM = np.random.default_rng(1)


def stored(values: np.ndarray | torch.Tensor) -> dict:
    array = np.ascontiguousarray(values)
    tensor = {"dtype": array.dtype.name, "shape": array.shape, "data": base64.b64encode(array.tobytes()).decode()}
    return tensor | ({"affine": values.affine.ravel().tolist()} if isinstance(values, MetaTensor) else {})


def pattern(height: int, width: int) -> np.ndarray:
    """The tests make the same picture."""
    y, x, channel = np.indices([height, width, 3])
    return (20 + (x * (2 + channel) + y * (5 - channel) + x * y % 31 + (x // 7 + y // 5) % 2 * 60) % 211).astype("u1")


PICTURE = pattern(18, 35)
BOXES = np.array([[2, 3, 11, 9], [20, 1, 34, 17], [0, 12, 5, 18]], "f4")
POINTS = np.array([[12, 8], [17, 9], [21, 7]], "f4")
MASK = (np.indices([18, 35]).sum(0) // 6 % 4).astype("u1")[..., None]


def detection() -> dict:
    size = PICTURE.shape[:2]
    return {
        "image": tv_tensors.Image(PICTURE.transpose(2, 0, 1)),
        "mask": tv_tensors.Mask(MASK.transpose(2, 0, 1)),
        "boxes": tv_tensors.BoundingBoxes(BOXES, format="XYXY", canvas_size=size),
        "points": tv_tensors.KeyPoints(POINTS, canvas_size=size),
    }


def outcome(fields: dict, chance: float = 1) -> dict:
    last = {name: own.permute(1, 2, 0) if own.ndim == 3 else own for name, own in fields.items()}
    return {"chance": chance, "fields": {name: stored(own.numpy()) for name, own in last.items()}}


def augmentations(policy: v2.Transform, bins: list[int], mode: InterpolationMode) -> list[dict]:
    image, outcomes = detection()["image"], []
    for name, (magnitudes, is_signed) in policy._AUGMENTATION_SPACE.items():
        known = magnitudes(policy.num_magnitude_bins, *image.shape[1:])
        signs = [1, -1] if is_signed else [1]
        strengths = [0.0] if known is None else [sign * float(known[at]) for at in bins for sign in signs]
        for strength in strengths:
            result = policy._apply_image_or_video_transform(image, name, strength, mode, policy._fill)
            outcomes.append(outcome({"image": result}, 1 / 14 / len(strengths)))
    return outcomes


def picture_cases() -> list[dict]:
    nearest, bilinear, picture = InterpolationMode.NEAREST, InterpolationMode.BILINEAR, Image.fromarray(PICTURE)
    turn = {"degrees": [25, 25], "scale": [1.2, 1.2], "shear": [10, 10, -7, -7]}
    tilt = {"degrees": [-110, -110], "scale": [0.7, 0.7], "fill": [9, 99, 199]}
    fills = {tv_tensors.Image: tilt["fill"], tv_tensors.Mask: 0}
    by_torchvision = [
        ({"randomAffine": turn}, v2.RandomAffine(**turn)),
        ({"randomAffine": turn | {"interpolation": "bilinear"}}, v2.RandomAffine(**turn, interpolation=bilinear)),
        (
            {"randomAffine": tilt | {"interpolation": "bilinear"}},
            v2.RandomAffine(**tilt | {"fill": fills}, interpolation=bilinear),
        ),
        ({"gaussianBlur": {"kernelSize": [7, 3], "sigma": 1.3}}, v2.GaussianBlur([7, 3], 1.3)),
    ]
    by_pillow = [
        ({"resize": {"size": [7, 12], "interpolation": "bicubic"}}, picture.resize((12, 7), Image.BICUBIC)),
        ({"resize": {"size": [25, 41], "interpolation": "bicubic"}}, picture.resize((41, 25), Image.BICUBIC)),
        ({"letterbox": {"size": 24, "fill": 114}}, ImageOps.pad(picture, (24, 24), Image.BILINEAR, (114,) * 3)),
        ({"letterbox": {"size": [9, 30], "interpolation": "bicubic"}}, ImageOps.pad(picture, (30, 9))),
    ]
    return [
        *({"steps": [step], "outcomes": [outcome(own(detection()))]} for step, own in by_torchvision),
        *({"steps": [step], "outcomes": [{"chance": 1, "fields": {"image": stored(own)}}]} for step, own in by_pillow),
        {
            "steps": [{"trivialAugment": {"numMagnitudeBins": 4, "interpolation": "bilinear", "fill": 128}}],
            "outcomes": augmentations(v2.TrivialAugmentWide(4, fill=128), [0, 1, 2, 3], bilinear),
        },
        {"steps": [{"randAugment": {"numOps": 1}}], "outcomes": augmentations(v2.RandAugment(1), [9], nearest)},
    ]


def erased_parts() -> dict:
    """The mean and the deviation of what RandomErasing takes from a picture of 20 × 50."""
    erasing, ones = v2.RandomErasing(p=1), torch.ones(1, 20, 50)
    parts = np.array([[own[key] for key in "ijhw"] for own in (erasing.make_params([ones]) for _ in range(50_000))])
    return {"mean": parts.mean(0).tolist(), "deviation": parts.std(0).tolist()}


def volume_cases() -> dict:
    size, inner = (9, 11, 8), np.s_[:, 2:7, 1:9, 3:7]
    values = np.zeros((1, *size), "i2")
    values[inner] = RANDOM.integers(1, 1000, values[inner].shape)
    values[:, 0] = -RANDOM.integers(1, 1000, values[:, 0].shape)
    labels = RANDOM.integers(0, 4, values.shape).astype("u1")
    turned = nibabel.eulerangles.euler2mat(0.3, -1.3, 2.0) * [1.5, 0.8, -2.1]
    grids = [np.diag([-0.9, -1.1, 2.5]), turned, turned @ [[1, 0.2, 0], [0, 1, -0.1], [0, 0, 1]]]
    both, modes = ["scan", "seg"], ["bilinear", "nearest"]
    spatial = [
        ([{"reorient": "RAS"}], [monai.Orientationd(both, "RAS")]),
        (
            [{"reorient": "SLP"}, {"resample": {"spacing": [1.3, 1.7, 0.93]}}],
            [monai.Orientationd(both, "SLP"), monai.Spacingd(both, [1.3, 1.7, 0.93], mode=modes)],
        ),
        ([{"resample": {"spacing": 1.37}}], [monai.Spacingd(both, [1.37] * 3, mode=modes)]),
        ([{"cropOrPad": [4, 14, 11]}], [monai.ResizeWithPadOrCropd(both, [4, 14, 11])]),
        ([{"cropForeground": {"margin": [0, 2, 1]}}], [monai.CropForegroundd(both, "scan", margin=[0, 2, 1])]),
    ]
    others = [
        ([{"rescale": {"from": [-57, 164]}}], [monai.ScaleIntensityRanged("scan", -57, 164, 0, 1, clip=True)]),
        ([{"zScore": {"nonzero": True}}], [monai.NormalizeIntensityd("scan", nonzero=True)]),
        ([{"gaussianBlur": {"sigma": 0.8}}], [monai.GaussianSmoothd("scan", 0.8)]),
    ]
    cases = []
    for at, grid in enumerate(grids):
        affine = nibabel.affines.from_matvec(grid, [7, -8, 9])
        for steps, own in spatial + (others if at == 0 else []):
            subject = {name: MetaTensor(own.astype("f4"), affine=affine) for name, own in zip(both, [values, labels])}
            fields = {name: stored(result) for name, result in monai.Compose(own)(subject).items() if name in both}
            cases.append({"affine": affine.ravel().tolist(), "steps": steps, "fields": fields})
    return {"inputs": {"scan": stored(values), "seg": stored(labels)}, "cases": cases}


def model_inputs() -> list[dict]:
    cases = []
    for model in MODELS:
        processor = AutoImageProcessor.from_pretrained(model, backend="pil")
        for size in [(333, 500), (641, 427), (97, 160)]:
            values = processor(Image.fromarray(pattern(*size)), return_tensors="np")["pixel_values"][0]
            level = float(1 / 255 / min(processor.image_std))
            known = {"shape": values.shape, "values": stored(values.ravel()[::STRIDE]), "level": level}
            cases.append({"model": model.split("/")[1], "size": size, "stride": STRIDE, **known})
    return cases


def top_classes() -> dict[str, dict]:
    processor = AutoImageProcessor.from_pretrained(MODELS[2], backend="pil")
    model, classes = transformers.AutoModelForImageClassification.from_pretrained(MODELS[2]), {}
    for path in sorted(Path("/usr/share/backgrounds/mate/nature").iterdir()):
        chances = model(**processor(Image.open(path), return_tensors="pt")).logits[0].softmax(0)
        classes[path.name] = {"label": model.config.id2label[int(chances.argmax())], "chance": chances.max().item()}
    return classes


torch.manual_seed(1)
references = {
    "pictures": {"inputs": outcome(detection())["fields"], "cases": picture_cases()},
    "erasedParts": erased_parts(),
    "volumes": volume_cases(),
    "modelInputs": model_inputs(),
    "topClasses": top_classes(),
}
Path(__file__).with_name("references.json.gz").write_bytes(gzip.compress(json.dumps(references).encode(), mtime=0))
