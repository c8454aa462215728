from datetime import datetime
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from engine.errors import InputError
from engine.recipe.sources import Source
from engine.tables import read_table

DAY = datetime(2020, 3, 26)
SINCE_1960, SPSS_SECONDS = (DAY - datetime(1960, 1, 1)).days, (DAY - datetime(1582, 10, 14)).total_seconds()


@pytest.fixture
def package(tmp_path):
    def save_and_read(suffix, values, options=None, **declared):
        write = getattr(pyreadstat, f"write_{suffix.replace('xpt', 'xport')}")
        write(pd.DataFrame({"x": values, "y": 1}), tmp_path / f"a.{suffix}", **declared)
        return read_table(Source(path=f"a.{suffix}", **options or {}), tmp_path)

    return save_and_read


@pytest.mark.parametrize(
    ("suffix", "form", "stored", "value"),
    [
        *(("dta", form, SINCE_1960, DAY) for form in ("%td", "%tdDD/NN/CCYY", "%dM_d,_CY")),
        ("dta", "%tcDDmonCCYY_HH:MM", SINCE_1960 * 864e5, DAY),
        ("dta", "%tm", 60 * 12 + 2, datetime(2020, 3, 1)),
        ("dta", "%tq", 60 * 4 + 1, datetime(2020, 4, 1)),
        ("dta", "%10.0g", SINCE_1960, SINCE_1960),
        *(("xpt", form, SINCE_1960, DAY) for form in ("YYMMDDS10.", "DATE9.", "E8601DA10.")),
        ("xpt", "DATETIME20.", SINCE_1960 * 86400, DAY),
        ("xpt", "TIME8.", 359_280, 99.8),
        *(("sav", form, SPSS_SECONDS, DAY) for form in ("EDATE10", "DATETIME20")),
        ("sav", "TIME8", 95_400, 26.5),
    ],
)
def test_the_display_format_says_what_a_number_counts(package, suffix, form, stored, value):
    assert package(suffix, [float(stored)], variable_format={"x": form}).frame.x.tolist() == [value]


def test_a_date_beyond_the_calendar_costs_only_its_cell(package):
    table = package("sav", [SPSS_SECONDS, 7e12, 1e300], variable_format={"x": "DATETIME20"})
    assert (table.frame.x[1], list(table.columns["x"].unreadable)) == (DAY, [2, 3])


def test_single_precision_gives_the_digits_that_were_typed(tmp_path):
    pd.DataFrame({"ph": np.float32([7.33, 7.6, 7.7])}).to_stata(tmp_path / "a.dta", write_index=False)
    assert read_table(Source(path="a.dta"), tmp_path).frame.ph.tolist() == [7.33, 7.6, 7.7]


def test_statas_lettered_missing_values_are_missing(package):
    for declared in ({}, {"missing_user_values": {"x": ["a"]}}):
        described = package("dta", [50, 61, 47, 70, "a"], **declared).columns["x"]
        assert (described.type, described.missing, described.problem) == ("number", 1, None)


def test_a_labelled_code_is_proposed_but_the_end_of_a_scale_is_not(package):
    labels = {"x": {0: "No pain", 10: "Worst", -5: "Asleep", 11: "Not asked"}}
    described = package("sav", [-5.0, *range(12)], variable_value_labels=labels).columns["x"]
    assert described.proposed_missing == ("-5", "11")


def test_a_package_file_is_read_in_the_chosen_encoding(package, tmp_path):
    package("xpt", ["Zmol/L"])
    path = tmp_path / "a.xpt"
    path.write_bytes(path.read_bytes().replace(b"Zmol", b"\xb5mol"))
    with pytest.raises(InputError, match="Choose its encoding"):
        read_table(Source(path=str(path)))
    for encoding in ("cp1252", "latin_1", "mac_roman"):
        assert read_table(Source(path=str(path), encoding=encoding)).frame.x.tolist() == ["µmol/L"]


def test_binary_columns_are_identifiers(tmp_path):
    code = UUID(int=2**128 - 2)
    pq.write_table(
        pa.table({"uuid": pa.array([code.bytes], pa.uuid()), "hash": [b"\xff\x01"]}), tmp_path / "a.parquet"
    )
    table = read_table(Source(path="a.parquet"), tmp_path)
    assert table.frame.loc[1].tolist() == [str(code), "ff01"]
    assert {column.type for column in table.columns.values()} == {"identifier"}
