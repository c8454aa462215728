"""Picking 60 columns of the transplants since 2015 from a synthetic file of the national STAR file's shape."""

import multiprocessing
import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.timing import duration
from engine.recipe import Source
from engine.recipe.sources import Filter
from engine.tables import read_table

ROWS, FIELDS, PICKED = 1_300_000, 475, 60
# The file repeats this many rows, each time under new patient codes.
_DISTINCT = 20_000


def _field(at: int, rng: np.random.Generator) -> tuple[str, str, np.ndarray]:
    """A name, its SAS format and its cells. About half of a STAR file's cells are empty."""
    if at % 12 == 1:
        days = pd.Timestamp("1988-01-01") + pd.to_timedelta(rng.integers(0, 13_500, _DISTINCT), "D")
        name, form, cells = f"DATE_{at}" if at > 1 else "TX_DATE", "MMDDYY", days.strftime("%m/%d/%Y")
    elif at % 3 == 0:
        name, form, cells = f"FLAG_{at}", "$", rng.choice(["Y", "N", "U"], _DISTINCT)
    elif at % 4 == 0:
        name, form, cells = f"VALUE_{at}", "", rng.lognormal(3, 0.5, _DISTINCT).round(at % 5).astype(str)
    else:
        name, form, cells = f"CODE_{at}", "", rng.integers(1, 4000, _DISTINCT).astype(str)
    return name, form, np.where(rng.random(_DISTINCT) < 0.5, "" if form == "$" else ".", cells)


def write_star(folder: Path, rows: int = ROWS) -> Source:
    """Writes the pair of files, and gives the source that picks from them."""
    rng = np.random.default_rng(0)
    names, forms, cells = zip(*(_field(at, rng) for at in range(1, FIELDS)), strict=True)
    listed = enumerate(zip(("PT_CODE", *names), ("", *forms), strict=True), start=1)
    table = "".join(f"<tr><th>{at}</th><td>{name}</td><td>{form}</td></tr>" for at, (name, form) in listed)
    (folder / "KIDPAN.htm").write_text(f"<table><tr><th>Obs</th><th>LABEL</th><th>FORMAT</th></tr>{table}")
    lines = ["\t".join(row).encode() for row in zip(*(column.tolist() for column in cells), strict=True)]
    with (folder / "KIDPAN.DAT").open("wb") as file:
        file.writelines(b"%d\t%b\n" % (row + 1, lines[row % _DISTINCT]) for row in range(rows))
    return Source(
        path=str(folder / "KIDPAN.DAT"),
        keep_columns=("PT_CODE", *names[::7][: PICKED - 1]),
        keep_rows=(Filter(column="TX_DATE", low="2015-01-01"),),
    )


def _read(source: Source) -> str:
    start, processor = time.perf_counter(), time.process_time()
    rows, columns = read_table(source).frame.shape
    seconds, processor = time.perf_counter() - start, time.process_time() - processor
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    size = Path(source.path).stat().st_size / 2**30
    return (
        f"{duration(seconds):>9}  {rows:,} x {columns} from {ROWS:,} x {FIELDS} ({size:.1f} GB), with "
        f"{duration(processor)} of processor time and {peak:.1f} GB at the peak"
    )


def compare() -> Iterator[str]:
    # A new process, so that the peak is the reader's alone.
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(int).result()
        yield pool.submit(_read, write_star(Path(folder))).result()
