"""The pinned values are from R 4.2's survival 3.5 and cmprsk 2.2, on `followed()`."""

import json

import numpy as np
import pytest

from engine.cli import main
from tests.statistics.samples import followed

TIMED = ["--outcome", "Status", "--event", "Failed", "--time", "Days"]


@pytest.fixture
def describe(export, capsys):
    rows = followed()
    frame = rows.assign(
        Marker=rows.marker,
        Group=np.array(["A", "B", "C"])[rows.group],
        Days=rows.time,
        Status=np.array(["Working", "Failed", "Died"])[rows.cause],
    )[["Marker", "Group", "Days", "Status"]]

    def call(*options, change=lambda frame: frame, status=0):
        assert main(["describe", str(export(change(frame))), *options]) == status
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out) if "--json" in options else printed.out

    return call


def test_incidence_grays_test_and_hazard_ratios_equal_r(describe):
    options = [*TIMED, "--competing", "Died", "--json"]
    (everyone,) = describe(*options, "--at", "10,500")["groups"]
    assert everyone["patients"] == 240
    assert [each["value"] for each in everyone["incidence"]] == [pytest.approx(0.4140799179), None]
    found = describe(
        *options,
        "--by",
        "group",
        "--variables",
        "Marker,Group",
        "--reference",
        "Group=A",
        "--per",
        "Marker=2",
    )
    assert [group["name"] for group in found["groups"]] == ["A", "B", "C"]
    assert found["p"] == pytest.approx(0.0111408615)
    assert [each["term"] for each in found["ratios"]] == [
        "Marker",
        "Group: B against A",
        "Group: C against A",
    ]
    assert [np.log(each["value"]) / each["per"] for each in found["ratios"]] == pytest.approx(
        [0.493166404, 0.345908797, 0.917636217], abs=1e-5
    )
    assert describe(*TIMED, "--censored", "Died", "--by", "Group", "--json")["statistic"] == pytest.approx(
        11.7712567
    )


def test_a_recipe_gives_the_same_figures_over_the_whole_follow_up(describe, tmp_path, capsys):
    direct = describe(*TIMED, "--competing", "Died", "--by", "Group", "--json")
    (tmp_path / "study.toml").write_text(
        '[source]\npath = "export.csv"\n[outcome]\ncolumn = "Status"\nevent = "Failed"\ntime = "Days"\n'
        'horizon = 10\ncompeting = ["Died"]\n'
    )
    assert main(["describe", str(tmp_path / "study.toml"), "--by", "Group", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["groups"] == direct["groups"]


def test_with_no_time_it_gives_odds_ratios_and_with_no_outcome_table_one(describe):
    assert 'Odds ratios for "Failed"' in describe(*TIMED[:4], "--variables", "Marker")
    found = describe("--by", "Group", "--json")
    assert [group["patients"] for group in found["groups"]] == np.bincount(followed().group).tolist()
    assert found["p"] is None
    assert found["tables"][0]["rows"][0]["Variable"] == "Marker"


def test_it_follows_a_studys_rules_for_statuses_units_and_missing_codes(describe):
    assert "--competing" in describe(*TIMED, status=2)
    options = [*TIMED[:4], "--competing", "Died", "--json"]
    in_months = describe(
        *options, "--time", "Months", change=lambda frame: frame.rename(columns={"Days": "Months"})
    )
    assert (in_months["unit"], in_months["warnings"]) == ("months", [])
    unnamed = describe(*options, "--time", "t", change=lambda frame: frame.rename(columns={"Days": "t"}))
    assert [each["topic"] for each in unnamed["questions"]] == ["unit"]

    def ratios(gap):
        def change(frame):
            return frame.assign(Marker=(frame.Marker + 3).mask(frame.index % 12 == 0, gap))

        return describe(*options, "--time", "Days", "--variables", "Marker", change=change)

    coded, blank = ratios(999), ratios(np.nan)
    assert coded["ratios"] == blank["ratios"]
    assert (coded["complete_rows"], coded["blanked"][0]["count"]) == (220, 20)


def test_options_that_could_do_nothing_or_only_mislead_are_refused(describe):
    assert "--at needs --time" in describe("--at", "30", status=2)
    assert "--time needs --outcome" in describe("--time", "Days", status=2)
    assert "part of the outcome" in describe(*TIMED, "--competing", "Died", "--variables", "Days", status=2)
