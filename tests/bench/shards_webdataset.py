"""W7 for webdataset under PyTorch. It prints what shards-node.mjs does. Usage: shards_webdataset.py SHARDS WORKERS"""

import sys
import time

import torch
import webdataset
from torchvision.io import decode_jpeg
from torchvision.transforms import v2

BATCH, SIDE, EPOCHS = 64, 224, 3
MEAN, STD = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1), torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)
AUGMENT = v2.Compose([v2.RandomResizedCrop(SIDE, antialias=True), v2.RandomHorizontalFlip()])


def prepare(sample: dict[str, bytes]) -> tuple[torch.Tensor, int]:
    return AUGMENT(decode_jpeg(torch.frombuffer(bytearray(sample["jpg"]), dtype=torch.uint8), "RGB")), int(
        sample["cls"]
    )


torch.set_num_threads(1)
start = time.perf_counter()
shards = webdataset.WebDataset(sys.argv[1], shardshuffle=40).shuffle(256).map(prepare)
loader = torch.utils.data.DataLoader(shards, BATCH, num_workers=int(sys.argv[2]), persistent_workers=True)
# Workers hand over bytes, and the consumer normalises them into one buffer: that is its fastest way.
batch, factor, offset = torch.empty(BATCH, 3, SIDE, SIDE), 1 / (255 * STD), -MEAN / STD
first_ms, samples = None, 0
for epoch in range(EPOCHS + 1):
    if epoch == 1:
        start, samples = time.perf_counter(), 0
    for images, _ in loader:
        for row, image in zip(batch, images):
            row.copy_(image).mul_(factor).add_(offset)
        assert abs(batch[0, 0, 100, 100]) < 3
        samples += len(images)
        first_ms = first_ms or 1000 * (time.perf_counter() - start)
assert samples == EPOCHS * 2048
print(samples / (time.perf_counter() - start), first_ms)
