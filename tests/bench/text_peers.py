"""W6's corpus and its peers. Usage: text_peers.py corpus USR_SHARE FOLDER, or text_peers.py PEER FOLDER TOKENIZER_JSON

A peer prints the tokens a second of the passes that begin within a second, after a first one that is not timed.
"""

import gzip
import importlib
import random
import sys
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
import pyarrow
import pyarrow.parquet
import tokenizers

LENGTH, ROWS, END, SHARDS, WINDOW = 1024, 8, 50256, 8, 4096


def write_corpus(share: Path, folder: Path) -> None:
    """About 50 MB of English, as documents of lognormal lengths with a median of 2,000 characters."""
    sources = sorted((share / "doc/python3.11/html/_sources").rglob("*.txt"))
    dictionary = gzip.decompress((share / "dictd/gcide.dict.dz").read_bytes()).decode(errors="replace")
    text, generator, cuts = dictionary + "".join(map(Path.read_text, sources)), random.Random(6), [0]
    while cuts[-1] < len(text):
        cuts.append(cuts[-1] + max(20, int(generator.lognormvariate(7.6, 1))))
    documents = [text[start:end] for start, end in zip(cuts, cuts[1:], strict=False)]
    generator.shuffle(documents)
    folder.mkdir(parents=True, exist_ok=True)
    options = {"compression": "zstd", "row_group_size": 1024, "use_dictionary": False}
    for shard in range(SHARDS):
        pyarrow.parquet.write_table(
            pyarrow.table({"text": documents[shard::SHARDS]}), folder / f"{shard}.parquet", **options
        )


class Peers:
    """Each method gives the batches of one pass."""

    def __init__(self, folder: Path, tokenizer: str) -> None:
        self.files = [str(folder / f"{shard}.parquet") for shard in range(SHARDS)]
        self.tokenizer = tokenizers.Tokenizer.from_file(tokenizer).compile()
        self.records = pyarrow.parquet.read_table(self.files).to_pylist()

    def ids(self, texts: list[str]) -> list[numpy.ndarray]:
        return [numpy.from_dlpack(own.ids_dlpack).astype("int32") for own in self.tokenizer.encode_batch(texts)]

    @staticmethod
    def batches(groups: Iterable[list[numpy.ndarray]]) -> Iterator[numpy.ndarray]:
        """It makes neither segments nor positions."""
        end = numpy.int32([END])
        left = end[:0]
        for group in groups:
            joined = numpy.concatenate([left] + [part for document in group for part in (document, end)])
            full, left = numpy.split(joined, [len(joined) - len(joined) % (ROWS * LENGTH)])
            yield from full.reshape(-1, ROWS, LENGTH)

    def by_hand(self) -> Iterable[numpy.ndarray]:
        """It has no checkpoint, and shuffles only within a row group."""

        def load(file: str, group: int) -> list[numpy.ndarray]:
            texts = pyarrow.parquet.ParquetFile(file).read_row_group(group, use_threads=False)["text"].to_pylist()
            return self.ids(random.sample(texts, len(texts)))

        counts = {file: pyarrow.parquet.read_metadata(file).num_row_groups for file in self.files}
        groups = [(file, group) for file, count in counts.items() for group in range(count)]
        return self.batches(ThreadPoolExecutor(2).map(load, *zip(*groups, strict=True)))

    def datasets(self) -> Iterable[numpy.ndarray]:
        stream = importlib.import_module("datasets").IterableDataset.from_parquet(self.files)
        return self.batches(self.ids(some["text"]) for some in stream.shuffle(0, buffer_size=WINDOW).iter(1024))

    def grain(self) -> Iterable[numpy.ndarray]:
        grain = importlib.import_module("grain").experimental
        records = grain.InterleaveIterDataset(list(map(grain.ParquetIterDataset, self.files)), cycle_length=2)
        records = grain.WindowShuffleIterDataset(records, window_size=WINDOW, seed=0)
        ids = records.map(lambda record: {"x": numpy.append(self.ids([record["text"]])[0], numpy.int32(END))})
        ids = grain.ThreadPrefetchIterDataset(ids, prefetch_buffer_size=256)
        return (batch["x"] for batch in grain.ConcatThenSplitIterDataset(ids, length_struct={"x": LENGTH}).batch(ROWS))

    def litdata(self, runner: str = "inline") -> Iterable[numpy.ndarray]:
        """Its texts are in memory already."""
        records = importlib.import_module("litdata.pipeline").Pipeline.from_dataset(self.records, num_lanes=2)
        rows = records.tokenize(lambda text: self.ids([text])[0], eos_token_id=END).pack(LENGTH)
        return (
            numpy.asarray(batch["input_ids"]) for batch in rows.batch(ROWS).with_runtime(runner=runner, num_workers=2)
        )

    def litdata_on_threads(self) -> Iterable[numpy.ndarray]:
        return self.litdata("thread")


if sys.argv[1] == "corpus":
    write_corpus(Path(sys.argv[2]), Path(sys.argv[3]))
else:
    one_pass = getattr(Peers(Path(sys.argv[2]), sys.argv[3]), sys.argv[1])
    sum(1 for _ in one_pass())
    start, tokens = time.perf_counter(), 0
    while time.perf_counter() - start < 1:
        tokens += sum(batch.size for batch in one_pass())
    print(tokens / (time.perf_counter() - start))
