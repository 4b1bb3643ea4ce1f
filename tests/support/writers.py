"""Writes files with the libraries that people use, and says what those read. Usage: writers.py FUNCTION ARGUMENT..."""

import json
import math
import sys
from pathlib import Path

import numpy
import pyarrow
import pyarrow.parquet


def plain(value: object) -> object:
    """Numbers become strings, so that JSON keeps all their digits, and bytes become lists."""
    if isinstance(value, list | bytes):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return "NaN" if math.isnan(value) else {"float": repr(value).replace("inf", "Infinity")}
    return str(int(value)) if isinstance(value, int) else value


def leaves(name: str, column: list, kind: pyarrow.DataType, depth: int = 0) -> dict[str, list]:
    """A struct's members as columns of their own, within any lists."""

    def member(value: object, key: str, level: int) -> object:
        if value is None:
            return None
        return [member(item, key, level - 1) for item in value] if level else value[key]

    if isinstance(kind, pyarrow.ListType | pyarrow.LargeListType | pyarrow.FixedSizeListType):
        return leaves(name, column, kind.value_type, depth + 1)
    if not isinstance(kind, pyarrow.StructType):
        return {name: column}
    inner = ((f"{name}.{own.name}", member(column, own.name, depth + 1), own.type, depth) for own in kind)
    return {key: values for arguments in inner for key, values in leaves(*arguments).items()}


def values(*paths: str) -> dict:
    """Each file's columns as pyarrow reads them, or null for a file that it refuses."""

    def read(path: str) -> dict | None:
        try:
            table = pyarrow.parquet.read_table(path, page_checksum_verification=True)
        except OSError:
            return None
        found = {}
        for field, column in zip(table.schema, table.columns, strict=True):
            own = [] if pyarrow.types.is_temporal(field.type) else column.to_pylist()
            found |= leaves(field.name, own, field.type)
        return {name: plain(column) for name, column in found.items()}

    return {path: read(path) for path in paths}


def tables(folder: str) -> dict:
    """One table, as each library writes it in each of its ways."""
    import datasets
    import polars

    random, rows = numpy.random.default_rng(1), 1500
    columns = {
        name: random.integers(numpy.iinfo(name).min, numpy.iinfo(name).max, rows, name)
        for name in ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
    }
    columns |= {name: random.normal(size=rows).astype(name) for name in ["float32", "float64"]}
    columns |= {
        "flag": random.random(rows) < 0.3,
        "text": [f"{'wort ' * (row % 40)}字{row % 700}" for row in range(rows)],
        "bytes": [bytes(range(row % 9)) for row in range(rows)],
        "ids": [list(range(row, row + row * 7 % 50)) for row in range(rows)],
        "boxes": [[[row + 0.5, box, 2, 3] for box in range(row % 4)] for row in range(rows)],
        "meta": [{"year": row, "place": {"name": f"p{row % 3}"}} for row in range(rows)],
        "objects": [[{"kind": at, "area": at / 2} for at in range(row % 3)] for row in range(rows)],
    }
    table, small = pyarrow.table(columns), {"row_group_size": 400, "data_page_size": 2000, "write_batch_size": 50}
    for codec in ["none", "snappy", "zstd", "gzip", "lz4"]:
        for version in ["1.0", "2.0"]:
            options = {"data_page_version": version, "use_dictionary": version == "1.0", "write_page_checksum": True}
            pyarrow.parquet.write_table(
                table, f"{folder}/{codec}-{version}.parquet", compression=codec, **small, **options
            )
    table.to_pandas().iloc[::-1].sample(frac=1, random_state=1).to_parquet(f"{folder}/pandas.parquet")
    polars.from_arrow(table).write_parquet(f"{folder}/polars.parquet")
    datasets.Dataset(table).to_parquet(f"{folder}/datasets.parquet")
    return values(*map(str, Path(folder).glob("*.parquet")))


def oddities(folder: str) -> None:
    """Files with nulls, and with columns that cannot be fields."""
    nulls = {"n": [1, None, 3], "x": [0.5, 1.5, None], "s": ["a", None, "c"], "l": [[1], None, []], "id": [0, 1, 2]}
    when = pyarrow.array([0, 1], pyarrow.timestamp("ms"))
    for name, columns in {
        "nulls": nulls,
        "unfit": {"id": [0, 1], "when": when, "tags": [["a"], []], "ragged": [[[1], [1, 2]], []]},
        "other-type": {"id": ["0"]},
        "wide": {"wanted": range(2000), "other": [numpy.random.default_rng(row).bytes(2000) for row in range(2000)]},
    }.items():
        pyarrow.parquet.write_table(pyarrow.table(columns), f"{folder}/{name}.parquet", row_group_size=500)
    pyarrow.parquet.write_table(pyarrow.table({"id": [0] * 99}), f"{folder}/brotli.parquet", compression="brotli")


def digits(folder: str, mnist: str) -> list[int]:
    """Two shards of MNIST's digits, as `datasets` writes pictures with their classes."""
    import datasets
    from PIL import Image

    pixels = numpy.fromfile(f"{mnist}/t10k-images-idx3-ubyte", "u1", offset=16).reshape(-1, 28, 28)[:3000]
    labels = numpy.fromfile(f"{mnist}/t10k-labels-idx1-ubyte", "u1", offset=8)[:3000].tolist()
    names = "zero one two three four five six seven eight nine".split()
    features = datasets.Features({"image": datasets.Image(), "label": datasets.ClassLabel(names=names)})
    data = datasets.Dataset.from_dict({"image": [Image.fromarray(own) for own in pixels], "label": labels}, features)
    for shard in range(2):
        data.shard(2, shard).to_parquet(f"{folder}/train-{shard}.parquet")
    return labels


def ids(texts: str, *files: str) -> dict:
    """For each tokenizer: the ids of each of the JSON `texts`, with special tokens and without."""
    import tokenizers

    def encode(file: str) -> list:
        settings = json.loads(Path(file).read_text()) | {"padding": None, "truncation": None}
        tokenizer = tokenizers.Tokenizer.from_str(json.dumps(settings))
        return [
            [tokenizer.encode(text, add_special_tokens=special).ids for text in json.loads(texts)]
            for special in [True, False]
        ]

    return {file: encode(file) for file in files}


def hub(repository: str, path: str, folder: str) -> list:
    """What the Hub's own client lists, and the size of one file as it downloads it."""
    import huggingface_hub

    listed = [entry.path for entry in huggingface_hub.list_repo_tree(repository, "data", repo_type="dataset")]
    file = huggingface_hub.hf_hub_download(repository, path, repo_type="dataset", cache_dir=folder)
    return [listed, Path(file).stat().st_size]


print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:]), default=str))
