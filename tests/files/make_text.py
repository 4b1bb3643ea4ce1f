"""Writes the Parquet files and the tokenizer in this folder, which the golden digests and the stored checkpoints read."""

import json
from pathlib import Path

import pyarrow
import pyarrow.parquet

FOLDER = Path(__file__).parent
WORDS = "the loader reads rows of text and packs them into batches".split()

texts = [" ".join(WORDS[(row * at + at * at) % len(WORDS)] for at in range(row * 7 % 23)) for row in range(40)]
table = pyarrow.table({"text": texts, "id": range(40), "pairs": [[[row, 1]] * (row % 3) for row in range(40)]})
pyarrow.parquet.write_table(table, FOLDER / "notes.parquet", compression="zstd", row_group_size=25, store_schema=False)
ENCODINGS = {"text": "DELTA_BYTE_ARRAY", "id": "DELTA_BINARY_PACKED"}
OPTIONS = {"use_dictionary": ["pairs.list.element"], "column_encoding": ENCODINGS, "data_page_version": "2.0"}
pyarrow.parquet.write_table(table[:4], FOLDER / "plain.parquet", compression="none", store_schema=False, **OPTIONS)

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
FLAGS = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}
vocabulary = [*SPECIAL, *"the load ##er read ##s row of text and pack them into batch ##es".split()]
tokenizer = {
    "version": "1.0",
    "added_tokens": [{"id": at, "content": token, **FLAGS} for at, token in enumerate(SPECIAL)],
    "pre_tokenizer": {"type": "BertPreTokenizer"},
    "post_processor": {"type": "BertProcessing", "sep": ["[SEP]", 3], "cls": ["[CLS]", 2]},
    "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True},
    "model": {
        "type": "WordPiece",
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        "vocab": {token: at for at, token in enumerate(vocabulary)},
    },
}
(FOLDER / "tokenizer.json").write_text(json.dumps(tokenizer, separators=(",", ":")) + "\n")
