"""Downloads the tokenizers and the model that the tests use. Usage: download_models.py FOLDER"""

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

folder = Path(sys.argv[1])
for repository, path in [*((name, "tokenizer.json") for name in TOKENIZERS), (MINILM, "onnx/model_quantized.onnx")]:
    hf_hub_download(repository, path, local_dir=folder / repository.split("/")[1])
(folder / ".complete").touch()
