"""What nibabel makes of NIfTI files. Usage: nifti.py FOLDER, to write some there first; or nifti.py FILE"""

import itertools
import json
import sys
from pathlib import Path

import nibabel
import numpy as np


def write(folder: Path) -> None:
    turned = nibabel.eulerangles.euler2mat(0.3, -0.8, 2.0) * [1.5, 2, -3]
    kinds = itertools.product([nibabel.Nifti1Image, nibabel.Nifti2Image], "<>", ["sform", "qform", "both", "neither"])
    dtypes = itertools.cycle(["u1", "i2", "f4", "u2", "i4", "f8", "i1"])
    for number, ((kind, order, form), dtype) in enumerate(zip(kinds, dtypes)):
        shape = [(3, 4, 5), (3, 4, 5, 2), (3, 4, 2, 1, 3)][number % 3]
        values = np.arange(np.prod(shape)).reshape(shape)
        image = kind(
            values * 0.37 - 9 if number % 4 == 1 else values.astype(dtype), None, kind.header_class(endianness=order)
        )
        image.set_data_dtype(dtype)
        image.set_qform(nibabel.affines.from_matvec(turned, [7, -8, 9]), int(form in ("qform", "both")))
        image.set_sform(nibabel.affines.from_matvec(turned.T + 1, [1, 2, 3]), int(form in ("sform", "both")))
        image.to_filename(folder / f"{number}.nii{'.gz' * (number % 2)}")


def read(path: Path) -> dict:
    image = nibabel.load(path)
    values = np.moveaxis(image.get_fdata().reshape(*image.shape[:3], -1), 3, 0)
    return {
        "path": str(path),
        "shape": values.shape,
        "data": values.ravel().tolist(),
        "affine": image.affine.ravel().tolist(),
    }


target = Path(sys.argv[1])
if target.is_dir():
    write(target)
print(json.dumps([read(path) for path in (sorted(target.iterdir()) if target.is_dir() else [target])]))
