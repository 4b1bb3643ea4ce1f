"""W3 for one of the Python loaders, each at its best settings. Usage: images_peers.py PEER FOLDER [whole]"""

import math
import random
import sys
import time
from collections.abc import Callable, Iterator
from itertools import count, islice
from pathlib import Path

import numpy as np

PEER, FILES = sys.argv[1], sorted(map(str, Path(sys.argv[2]).glob("*.jpg")))
BATCH, SIDE, WORKERS = 64, 224, 2
MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
FACTOR, OFFSET = (1 / (255 * STD))[:, None, None], (-MEAN / STD)[:, None, None]


def draw_part(height: int, width: int) -> tuple[int, int, int, int]:
    for _ in range(10):
        area, ratio = height * width * random.uniform(0.08, 1), math.exp(random.uniform(-1, 1) * math.log(4 / 3))
        rows, columns = round(math.sqrt(area / ratio)), round(math.sqrt(area * ratio))
        if rows <= height and columns <= width:
            return random.randint(0, height - rows), random.randint(0, width - columns), rows, columns
    return 0, 0, height, width


def with_opencv(path: str) -> np.ndarray:
    import cv2

    cv2.setNumThreads(0)
    image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB)
    top, left, rows, columns = draw_part(*image.shape[:2])
    image = cv2.resize(image[top : top + rows, left : left + columns], (SIDE, SIDE))
    return cv2.flip(image, 1) if random.random() < 0.5 else image


def with_pillow(path: str) -> np.ndarray:
    """`draft` has libjpeg decode at the smallest scale at which the part is still large enough."""
    from PIL import Image

    image = Image.open(path)
    height, width = image.height, image.width
    top, left, rows, columns = (0, 0, height, width) if sys.argv[-1] == "whole" else draw_part(height, width)
    image.draft("RGB", (SIDE * width // columns, SIDE * height // rows))
    box = np.array([left, top, left + columns, top + rows]) * image.width / width
    pixels = np.asarray(image.resize((SIDE, SIDE), Image.BILINEAR, box=tuple(box)))
    return pixels[:, ::-1] if random.random() < 0.5 else pixels


def stack(images: list[np.ndarray]) -> np.ndarray:
    batch = np.empty((len(images), 3, SIDE, SIDE), np.float32)
    for row, image in zip(batch, images):
        row[:] = image.transpose(2, 0, 1)
        row *= FACTOR
        row += OFFSET
    return batch


def grain(load: Callable[[str], np.ndarray] = with_opencv) -> Iterator[np.ndarray]:
    import grain

    batches = grain.MapDataset.source(FILES).shuffle(seed=0).repeat().map(load).batch(BATCH, batch_fn=stack)
    yield from batches.to_iter_dataset(grain.ReadOptions(num_threads=WORKERS, prefetch_buffer_size=2 * WORKERS))


def spdl() -> Iterator[np.ndarray]:
    from spdl.pipeline import PipelineBuilder

    paths = (path for _ in count() for path in random.sample(FILES, len(FILES)))
    builder = PipelineBuilder().add_source(paths).aggregate(BATCH)
    builder = builder.pipe(lambda some: stack(list(map(with_opencv, some))), concurrency=WORKERS, output_order="input")
    pipeline = builder.add_sink(2).build(num_threads=WORKERS)
    with pipeline.auto_stop():
        yield from pipeline.get_iterator(timeout=60)


def pytorch() -> Iterator[np.ndarray]:
    """Workers hand over bytes, and the consumer normalises them into one buffer: that is its fastest way."""
    import torch
    from torchvision.io import decode_jpeg, read_file
    from torchvision.transforms.v2.functional import resized_crop

    class Images(torch.utils.data.Dataset):
        def __len__(self) -> int:
            return len(FILES)

        def __getitem__(self, index: int) -> torch.Tensor:
            image = decode_jpeg(read_file(FILES[index]), "RGB")
            image = resized_crop(image, *draw_part(*image.shape[1:]), [SIDE, SIDE], antialias=True)
            return image.flip(2) if random.random() < 0.5 else image

    torch.set_num_threads(1)
    loader = torch.utils.data.DataLoader(Images(), BATCH, shuffle=True, num_workers=WORKERS, persistent_workers=True)
    batch, factor, offset = torch.empty(BATCH, 3, SIDE, SIDE), torch.from_numpy(FACTOR), torch.from_numpy(OFFSET)
    for images in (images for _ in count() for images in loader):
        for row, image in zip(batch, images):
            row.copy_(image).mul_(factor).add_(offset)
        yield batch.numpy()


def dali() -> Iterator[np.ndarray]:
    from nvidia.dali import Pipeline, fn, types

    with Pipeline(batch_size=BATCH, num_threads=WORKERS, device_id=None) as pipeline:
        files, _ = fn.readers.file(files=FILES, shuffle_after_epoch=True)
        parts = fn.decoders.image_random_crop(files, random_area=[0.08, 1], random_aspect_ratio=[3 / 4, 4 / 3])
        images = fn.resize(parts, size=[SIDE, SIDE], interp_type=types.INTERP_LINEAR, antialias=False)
        moments = {"mean": (255 * MEAN).tolist(), "std": (255 * STD).tolist()}
        pipeline.set_outputs(fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(), **moments))
    while True:
        yield np.asarray(pipeline.run()[0].as_tensor())


batches = {"Grain": grain, "SPDL": spdl, "PyTorch": pytorch, "DALI": dali, "Pillow": lambda: grain(with_pillow)}[PEER]()
for warm in (False, True):
    start, wanted = time.perf_counter(), len(FILES) // BATCH if warm else min(8, len(FILES) // BATCH)
    for number, batch in enumerate(islice(batches, wanted)):
        if number == 0 and not warm:
            print("first batch", flush=True)
        assert batch.shape == (BATCH, 3, SIDE, SIDE) and abs(batch[0, 0, 100, 100]) < 3
print(len(FILES) / (time.perf_counter() - start))
batches.close()
