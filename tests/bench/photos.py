"""Cuts W3's JPEGs from photographs. Usage: photos.py FOLDER SUBSAMPLING"""

import random
import sys
from importlib.resources import files
from pathlib import Path

from PIL import Image

COUNT, WIDTH, HEIGHT = 2048, 500, 375
NATURE = "Blinds Dune Garden LadyBird RainDrops TwoWings Wood".split()
SAMPLES = "astronaut.png coffee.png motorcycle_left.png motorcycle_right.png ihc.png rocket.jpg hubble_deep_field.jpg"

photos = [Image.open(f"/usr/share/backgrounds/mate/nature/{name}.jpg").convert("RGB") for name in NATURE]
photos = [photo.resize((round(photo.width * 500 / photo.height), 500), Image.LANCZOS) for photo in photos]
photos += [Image.open(files("skimage") / "data" / name).convert("RGB") for name in SAMPLES.split()]
folder, draw = Path(sys.argv[1]), random.Random(0)
folder.mkdir(parents=True, exist_ok=True)
for number in range(COUNT):
    photo = photos[number % len(photos)]
    height = int(min(photo.height, photo.width * HEIGHT // WIDTH) * draw.uniform(0.8, 1))
    width = height * WIDTH // HEIGHT
    left, top = draw.randint(0, photo.width - width), draw.randint(0, photo.height - height)
    cut = photo.resize((WIDTH, HEIGHT), Image.LANCZOS, box=(left, top, left + width, top + height))
    cut.save(folder / f"{number:04}.jpg", quality=90, subsampling=sys.argv[2])
