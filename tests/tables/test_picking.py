from datetime import date

import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings, strategies as st

from benchmarks.national import write_star
from engine.errors import InputError
from engine.recipe.sources import Source
from engine.tables import column_names, limits, read_table, texts


def test_picking_in_stretches_equals_picking_from_the_whole(read, monkeypatch):
    notes = st.sampled_from(["", "é", '"two\nlines"', '"a, b"'])
    rows = st.tuples(st.integers(0, 99), notes, st.dates(date(2010, 1, 1), date(2020, 1, 1)), st.booleans())

    @settings(max_examples=25, derandomize=True, deadline=None, database=None)
    @given(st.lists(rows, max_size=25), st.integers(60, 120), st.sampled_from(["utf_8_sig", "utf_16"]))
    def check(drawn, stretch, encoding):
        monkeypatch.setattr(texts, "STRETCH", stretch)
        lines = [f"{age},{note},{day}{',x' if full else ''}" for age, note, day, full in drawn]
        text = "\r\n".join(["age,note,seen,z", "1,é,2016-01-01,x", *lines]).encode(encoding)
        types = {"columns": {"age": {"type": "number"}, "note": {"type": "text"}}}
        whole = read(text, **types).frame
        picked = read(
            text, keep_columns=["Note", "age"], keep_rows=[{"column": "seen", "low": "2015-01-01"}], **types
        )
        pd.testing.assert_frame_equal(picked.frame, whole.loc[whole.seen >= "2015", ["age", "note", "seen"]])

    check()


def test_an_open_quote_is_found_in_a_later_stretch(read, monkeypatch):
    monkeypatch.setattr(texts, "STRETCH", 20)
    with pytest.raises(InputError, match="opens in row 22 and never closes"):
        read("a,b\n" + "1,2\n" * 20 + '1,"x\n' + "1,2\n" * 20, keep_columns=["a"])


def test_a_star_file_over_the_limits_is_read_once_it_is_picked_from(tmp_path, monkeypatch):
    monkeypatch.setattr("benchmarks.national._DISTINCT", 100)
    monkeypatch.setattr(limits, "MAX_CELLS", 10_000)
    monkeypatch.setattr(texts, "STRETCH", 2**16)
    source = write_star(tmp_path, 300)
    with pytest.raises(InputError, match=r"10,000 cells\. Pick the columns and rows"):
        read_table(Source(path=source.path))
    names, frame = column_names(source), read_table(source).frame
    reference = pd.read_csv(source.path, sep="\t", names=names, na_values=".")
    reference = reference[pd.to_datetime(reference.TX_DATE) >= "2015"]
    assert (len(names), frame.shape) == (475, (len(reference), 60))
    assert frame.VALUE_8.fillna(0).tolist() == reference.VALUE_8.fillna(0).tolist()


@pytest.mark.parametrize("suffix", ["csv", "parquet", "sav", "xlsx"])
def test_any_format_can_be_picked_from(tmp_path, suffix):
    frame, path = pd.DataFrame({"age": [50, 61], "organ": ["KI", "PA"], "x": 1}), tmp_path / f"a.{suffix}"
    if suffix == "sav":
        pyreadstat.write_sav(frame, path)
    else:
        getattr(frame, f"to_{suffix.replace('xlsx', 'excel')}")(path, index=False)
    source = Source(path=str(path), keep_columns=["age"], keep_rows=[{"column": "organ", "values": ["pa"]}])
    assert column_names(source) == ["age", "organ", "x"]
    assert read_table(source).frame.to_numpy().tolist() == [[61, "PA"]]
    with pytest.raises(InputError, match='no column "agee" to read'):
        read_table(source.changed(keep_columns=["agee"]))


def test_rows_are_not_picked_by_a_column_in_doubt(read):
    with pytest.raises(InputError, match="could be day first or month first"):
        read("seen\n01/02/2024\n", keep_rows=[{"column": "seen", "low": "2024-01-15"}])


def test_a_row_that_cannot_be_judged_is_named(read):
    table = read("age\n50\n61\nold\n17\n", keep_rows=[{"column": "age", "low": 18}])
    assert table.receipt[0].sentence.endswith("unreadable in row 4.")
    assert table.frame.age.tolist() == [50, 61]
