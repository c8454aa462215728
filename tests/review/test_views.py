"""One or two variables, the rows, and what a pinned view may show."""

import io
import json
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import stats

from engine.cohort.assembly.corrections import with_correction
from engine.errors import InputError
from engine.exhibit import Exhibit
from engine.figures.distributions import MOST_POINTS
from engine.recipe.views import Pin, Scope, VariablesView
from engine.report.documents.pack import make_pack
from engine.report.documents.workbook import workbook
from engine.report.exhibits.pinned import pin_exhibits
from engine.report.exhibits.variables import variable_exhibits
from engine.review.browsing import found_rows, spelt_rows
from engine.studies.evidence import evidence_of
from tests.review.looking import looked_at

N = 2_000


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    x = np.r_[987.6543, rng.lognormal(size=N - 1).round(6)]
    return pd.DataFrame(
        {
            "patient_id": rng.permutation(N) + 5,
            "x": x,
            "z": np.where(rng.random(N) < 0.1, np.nan, (x + rng.normal(size=N)).round(6)),
            "kind": ["Kuru"] * 2 + list(rng.choice(["Viral", "Immune", "Toxic"], N - 2)),
            "sex": rng.choice(["F", "M"], N),
            "Age": np.r_[415, rng.integers(20, 80, N - 1)],
            "when": pd.Timestamp("2015-01-01") + pd.to_timedelta(rng.integers(0, 2000, N), "D"),
        }
    )


@pytest.fixture(scope="module")
def data(frame):
    return looked_at(frame)


def shown(data, variable, by=None, **options):
    return variable_exhibits(data, VariablesView(variable=variable, by=by, **options))


def test_one_number_has_every_row_in_its_bars_and_its_extreme_among_few_points(frame, data):
    chart, table = shown(data, "z")
    bars, points = chart.figure.data
    assert sum(bars.y) == frame["z"].count()
    assert len(points.x) <= MOST_POINTS
    assert frame["z"][list(points.customdata)].tolist() == list(points.x)
    assert 0 in points.customdata
    assert float(table.rows[0]["SD"]) == pytest.approx(frame["z"].std(), abs=0.006)
    assert f"z in {frame['z'].isna().sum()} rows" in chart.note


def test_each_pair_of_types_gets_its_test(frame, data):
    both = frame[["x", "z"]].dropna()
    assert shown(data, "z", "x")[1].rows[0]["Value"] == f"{both.corr('spearman').iat[0, 1]:.2f}"
    p = stats.mannwhitneyu(*(part for _, part in frame.groupby("sex")["x"]), use_continuity=False).pvalue
    assert (
        shown(data, "x", "sex")[0].title
        == shown(data, "sex", "x")[0].title
        == f"x by sex: p = {p:.3f} (Mann-Whitney)"
    )
    p = stats.chi2_contingency(pd.crosstab(frame["sex"], frame["when"].dt.year)).pvalue
    assert shown(data, "sex", "when")[0].title == f"sex by when: p = {p:.3f} (Chi-squared)"


def test_a_log_scale_is_refused_for_negative_values(data):
    assert max(shown(data, "x", logarithmic=True)[0].figure.data[1].x) == pytest.approx(np.log10(987.6543))
    assert "cannot go on a log scale" in shown(data, "z", logarithmic=True)[0].note


@pytest.mark.parametrize(
    "view",
    [
        *(
            {"kind": "variables", "variable": name, "by": by}
            for name in ("x", "kind")
            for by in (None, "z", "sex")
        ),
        {"kind": "variables", "variable": "x", "by": "kind"},
        {"kind": "table-one", "by": "kind"},
        {"kind": "table-one", "by": "sex"},
    ],
)
def test_a_pinned_view_shows_no_patients_point_extreme_or_rare_category(data, view):
    exhibits = pin_exhibits(data, Pin(view=view), 5)
    text = json.dumps(
        [(each.title, each.note, each.rows, each.figure and each.figure.to_json()) for each in exhibits]
    )
    assert not re.search(r"Kuru|\b98\d\.\d|Row \d", text)
    assert not re.search(r'"[1-4] \([<\d.]+%\)', text)
    for figure in filter(None, (each.figure for each in exhibits)):
        assert all(len(trace.x) <= 30 and max(trace.x, default=0) < 900 for trace in figure.data)


@pytest.mark.parametrize("values", [["Kuru"], ["Viral", "Immune", "Toxic"]])
def test_a_filter_for_very_few_or_all_but_very_few_cannot_be_published(data, values):
    pin = Pin(view={"kind": "table-one"}, scope={"where": [{"column": "kind", "values": values}]})
    with pytest.raises(InputError, match="at least 10 patients"):
        pin_exhibits(data, pin, 5)


def test_rows_are_searched_and_sorted_as_pandas_would(frame, data):
    by_z = frame.sort_values("z", ascending=False, kind="stable")
    assert found_rows(data, "vir 2016-", "z", True).tolist() == (
        by_z.index[(by_z["kind"] == "Viral") & (by_z["when"].dt.year == 2016)].tolist()
    )
    assert found_rows(data, sort_by="patient_id").tolist() == frame["patient_id"].argsort().tolist()
    assert found_rows(data, "987,6543").tolist() == [0]
    assert spelt_rows(data, [0], ["Age", "x"]) == {"Age": ["[415]"], "x": ["987.6543"]}


def test_a_view_can_keep_to_the_rows_with_a_gap(frame, data):
    gaps = data.within(Scope(lacking=["z"]))
    assert gaps.rows.tolist() == frame["z"].isna().tolist()
    assert "Only where z is missing." in shown(gaps, "x")[0].note


def test_ranges_go_by_size(frame):
    sizes = looked_at(frame[:30].assign(size=["20-50", ">50", "<=20"] * 10))
    assert [row["Value"] for row in shown(sizes, "size")[1].rows] == ["<=20", "20-50", ">50"]


def test_a_saved_table_has_numbers_as_numbers_and_blanks_as_blanks():
    rows = [{"a": 0.123456789, "b": -3, "c": None, "d": float("nan"), "e": 1810350.0}]
    sheet = openpyxl.load_workbook(io.BytesIO(workbook([Exhibit("T", rows=rows)], False))).active
    assert [cell.value for cell in sheet[5]] == [0.123457, -3, None, None, 1810350]


def test_the_pack_shows_pinned_views_and_counts_corrections_without_their_values(studied, patients):
    table = patients(120, n_noise=0)
    seen = looked_at(table)
    fixes = with_correction(seen.recipe, seen.assembly, 0, "Age", "41.5678", "Asked Mr Zed", seen.identifiers)
    views = [{"kind": "variables", "variable": "Age"}, {"kind": "table-one", "by": "Admission"}]
    pins = [{"view": view} for view in [*views, {"kind": "variables", "variable": "Gone"}]]
    run = studied(table, corrections=fixes, pins=pins)
    assert run.cohort.variables_frame(["Age"])["Age"][0] == 41.5678
    html = make_pack(evidence_of(run)).html.decode()
    for said in ("Age: median", "Table 1, by Admission", "Pinned view 3", "Cells corrected"):
        assert said in html
    assert not re.search(r"41\.5678|Mr Zed", html)
