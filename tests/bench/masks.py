"""Gives W3's JPEGs masks with a palette, in two folders, a tar and a zip. Usage: masks.py PHOTOS FOLDER"""

import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

from PIL import Image

photos, folder = Path(sys.argv[1]), Path(sys.argv[2])
for name in ["images", "masks"]:
    (folder / name).mkdir(parents=True, exist_ok=True)
with (
    tarfile.open(folder / "pairs.tar", "w") as tar,
    zipfile.ZipFile(folder / "pairs.zip", "w", zipfile.ZIP_DEFLATED) as pack,
):
    for photo in sorted(photos.glob("*.jpg"))[:1024]:
        image, mask = folder / "images" / photo.name, folder / "masks" / f"{photo.stem}.png"
        shutil.copy(photo, image)
        whole = Image.open(photo).convert("RGB")
        whole.resize((20, 15)).resize(whole.size, Image.BICUBIC).quantize(6, dither=Image.Dither.NONE).save(mask)
        for path, member in [(image, photo.name), (mask, f"{photo.stem}.mask.png")]:
            tar.add(path, member)
            pack.write(path, path.relative_to(folder))
