"""Small files that unpack to more than the limits, read by a process that has less memory than they need."""

import gzip
import subprocess
import sys
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from engine.tables import MAX_BYTES, MAX_COLUMNS, MAX_ROWS, limits

CAPPED = """
import resource, sys
from engine.errors import InputError
from engine.recipe import Source
from engine.tables import read_table

resource.setrlimit(resource.RLIMIT_DATA, (900 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for name in sys.argv[1:]:
    try:
        print(len(read_table(Source(path=name)).frame), "rows were read")
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_files_over_a_limit_are_refused_under_a_memory_cap(tmp_path):
    widest = ",".join(f"c{at}" for at in range(MAX_COLUMNS)).encode() + b"\n"
    rows = limits.MAX_CELLS // MAX_COLUMNS + 1
    written = {
        "small.csv": b"a,b\n1,2\n",
        "bomb.csv.gz": gzip.compress(b"1,2\n" * 2**18) * (MAX_BYTES // 2**20 + 1),
        "long.csv": b"a\n" + b"1\n" * (MAX_ROWS + 1),
        "wide.csv": b"extra," + widest + b"1\n",
        "short-rows.csv": widest + b"1,2\n" * rows,
        "blank-rows.csv": widest + b"\n" * 80 * rows,
    }
    for name, content in written.items():
        (tmp_path / name).write_bytes(content)
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    pq.write_table(
        pa.table({f"c{at}": pa.nulls(rows) for at in range(MAX_COLUMNS)}), tmp_path / "nulls.parquet"
    )
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["CM1048576"] = "stray"
    book.save(tmp_path / "stray.xlsx")
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "")
        archive.getinfo("xl/workbook.xml").file_size = MAX_BYTES + 1
    units = {
        **dict.fromkeys(["bomb.csv.gz", "huge.csv", "bomb.xlsx"], "MB"),
        **dict.fromkeys(["short-rows.csv", "blank-rows.csv", "nulls.parquet"], "cells"),
        **{"long.csv": "rows", "wide.csv": "columns"},
    }

    command = [
        sys.executable,
        "-c",
        CAPPED,
        *(str(tmp_path / name) for name in [*units, "stray.xlsx", "small.csv"]),
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    *refusals, stray, last = done.stdout.splitlines()
    assert "has a stray cell at CM1048576" in stray
    assert last == "1 rows were read"
    for refusal, unit in zip(refusals, units.values(), strict=True):
        assert unit in refusal.partition("over the limit of")[2], refusal


def test_line_breaks_inside_a_cell_do_not_count_towards_the_limit(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 20)
    assert len(read('a,note\n1,"' + "line\n" * 30 + '"\n2,x\n').frame) == 2
