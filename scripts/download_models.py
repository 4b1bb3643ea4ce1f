"""Downloads the tokenizers and the models that the tests use. Usage: download_models.py FOLDER"""

import shutil
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download

MINILM = "Xenova/all-MiniLM-L6-v2"
TOKENIZERS = [
    "openai-community/gpt2",
    "google-bert/bert-base-uncased",
    "google-t5/t5-small",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    MINILM,
]

RESNET = "microsoft/resnet-50"
FILES = [
    *((name, "tokenizer.json") for name in TOKENIZERS),
    (MINILM, "onnx/model_quantized.onnx"),
    *((name, "preprocessor_config.json") for name in ["google/vit-base-patch16-224", "facebook/dinov2-small", RESNET]),
    ("openai/whisper-tiny", "preprocessor_config.json"),
    (RESNET, "config.json"),
    (RESNET, "model.safetensors"),
]

folder = Path(sys.argv[1])
for repository, path in FILES:
    hf_hub_download(repository, path, local_dir=folder / repository.split("/")[1])
shutil.copy(__file__, folder / ".complete")
