"""Makes W3's JPEGs from photographs. Usage: photos.py FOLDER usual|large

The usual ones follow a sample of 1,000 ImageNet files: a mean of 107 KB for 0.2 megapixels, in sizes that vary, of which 76% are
4:4:4, 20% are 4:2:0 and 2% are grey. The rest are made progressive. The large ones are as a telephone's camera saves them.
"""

import random
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
from PIL import Image

NATURE = "Blinds Dune Garden LadyBird RainDrops TwoWings Wood".split()
SAMPLES = "astronaut.png coffee.png motorcycle_left.png motorcycle_right.png ihc.png rocket.jpg hubble_deep_field.jpg"
SIZES = {(500, 375): 36, (500, 333): 22, (375, 500): 12, (333, 500): 8, (500, 500): 5, (640, 480): 5, (240, 180): 9}
SIZES |= {(1024, 768): 2, (1600, 1200): 0.6}
KINDS = {"4:4:4": 76, "4:2:0": 20, "grey": 2, "progressive": 2}

folder, draw, noise = Path(sys.argv[1]), random.Random(0), np.random.default_rng(0)
photos = [Image.open(f"/usr/share/backgrounds/mate/nature/{name}.jpg").convert("RGB") for name in NATURE]


def cut(photo: Image.Image, size: tuple[int, int], grain: float) -> Image.Image:
    """Most of the photograph at that size. The grain stands for a sensor's, which these smooth photographs have lost."""
    height = int(min(photo.height, photo.width * size[1] // size[0]) * draw.uniform(0.8, 1))
    width = height * size[0] // size[1]
    left, top = draw.randint(0, photo.width - width), draw.randint(0, photo.height - height)
    pixels = np.asarray(photo.resize(size, Image.LANCZOS, box=(left, top, left + width, top + height)))
    grainy = pixels + grain * noise.standard_normal((size[1], size[0], 1), np.float32)
    return Image.fromarray(grainy.round().clip(0, 255).astype(np.uint8))


folder.mkdir(parents=True, exist_ok=True)
if sys.argv[2] == "large":
    for number in range(14):
        cut(photos[number % len(photos)], (4000, 3000), 3).save(
            folder / f"{number:04}.jpg", quality=92, subsampling="4:2:0"
        )
    # Many names for few files make an epoch long enough to time.
    for number in range(14, 256):
        (folder / f"{number:04}.jpg").hardlink_to(folder / f"{number % 14:04}.jpg")
else:
    photos = [photo.resize((round(photo.width * 800 / photo.height), 800), Image.LANCZOS) for photo in photos]
    photos += [Image.open(files("skimage") / "data" / name).convert("RGB") for name in SAMPLES.split()]
    for number in range(2048):
        [size], [kind] = (draw.choices(list(shares), list(shares.values())) for shares in (SIZES, KINDS))
        photo = cut(photos[number % len(photos)], size, draw.uniform(1, 6))
        (photo.convert("L") if kind == "grey" else photo).save(
            folder / f"{number:04}.jpg",
            quality=96 if kind == "4:4:4" else draw.randint(75, 95),
            subsampling="4:2:0" if kind == "4:2:0" else "4:4:4",
            progressive=kind == "progressive",
            optimize=draw.random() < 0.5,
        )
