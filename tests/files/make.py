"""Writes the small files in this folder, which the golden digests and the stored checkpoints read."""

import io
import tarfile
import zipfile
from pathlib import Path

import nibabel
import numpy
from PIL import Image

FOLDER = Path(__file__).parent


def picture(image: Image.Image, kind: str, **options: str) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def archive(name: str, members: dict[str, bytes]) -> None:
    with tarfile.open(FOLDER / name, "w:gz" if name.endswith("gz") else "w", format=tarfile.USTAR_FORMAT) as tar:
        for path, content in members.items():
            member = tarfile.TarInfo(path)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))


def pattern(shape: tuple[int, ...], shift: int, modulus: int) -> numpy.ndarray:
    places = numpy.arange(numpy.prod(shape)).reshape(shape)
    return (places * places + 7 * shift) % modulus


rows = [f"{'' if at == 4 else at * 1.25};{['north', 'south', 'east'][at % 3]};k{at % 2}" for at in range(23)]
(FOLDER / "table.csv").write_text("\n".join(["mass;region;kind", *rows]).replace(".", ",") + "\n")
numpy.save(FOLDER / "tokens.npy", pattern((301,), 0, 50021).astype(">u2"))

photos, masks = {}, {}
for at in range(5):
    photo = picture(Image.fromarray(pattern((10 + at, 14, 3), at, 251).astype("u1")), "JPEG")
    mask = Image.fromarray(pattern((10 + at, 14), at, 5).astype("u1"))
    mask.putpalette([200, 0, 0, 0, 200, 0, 0, 0, 200, 90, 90, 0, 0, 90, 90])
    depth = Image.fromarray(pattern((10 + at, 14), at, 60013).astype("u2"))
    photos |= {f"{at}.jpg": photo, f"{at}.cls": b"%d" % (at % 3)}
    masks |= {f"{at}.jpg": photo, f"{at}.cls": b"%d" % at}
    masks |= {f"{at}.seg.png": picture(mask, "PNG"), f"{at}.depth.png": picture(depth, "PNG")}
archive("photos.tar.gz", photos)
archive("masks.tar", masks)

scan = nibabel.Nifti1Image(pattern((7, 6, 5), 1, 251) * 0.37, numpy.diag([2.0, 1, 1, 1]))
scan.set_data_dtype("i2")
scan.to_filename(FOLDER / "scan.nii.gz")

KINDS = [("bmp", "BMP"), ("gif", "GIF"), ("ppm", "PPM"), ("jpg", "JPEG")]
KINDS += [("tif", "TIFF", compression) for compression in ["raw", "tiff_lzw", "tiff_adobe_deflate", "jpeg"]]
with zipfile.ZipFile(FOLDER / "pairs.zip", "w") as pairs:
    members = {"weights.csv": "\n".join(["w", *[str(at / 4) for at in range(8)]]).encode()}
    for at, (ending, kind, *compression) in enumerate(KINDS):
        photo = Image.fromarray(pattern((10 + at, 14, 3), at, 251).astype("u1"))
        members[f"images/{at}.{ending}"] = picture(photo, kind, **dict(zip(["compression"], compression)))
        mask = Image.fromarray(pattern((10 + at, 14), at, 5).astype("u1"))
        mask.putpalette([200, 0, 0, 0, 200, 0, 0, 0, 200, 90, 90, 0, 0, 90, 90])
        members[f"masks/{at}.{['png', 'bmp', 'tiff'][at % 3]}"] = picture(mask, ["PNG", "BMP", "TIFF"][at % 3])
    for at, (path, content) in enumerate(members.items()):
        pairs.writestr(
            zipfile.ZipInfo(f"pairs/{path}"), content, zipfile.ZIP_DEFLATED if at % 3 else zipfile.ZIP_STORED
        )

for ending in ["bmp", "gif", "tif"]:
    mask.resize((5, 3)).save(FOLDER / f"palette.{ending}")
photo.resize((5, 3)).save(FOLDER / "colours.tif", compression="tiff_lzw")
