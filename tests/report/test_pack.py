import base64
import io
import json
import re
from dataclasses import replace
from html import unescape

import numpy as np
import openpyxl
import pytest
from hypothesis import given, strategies as st

from engine.papers import PAPERS, OptimismGap
from engine.recipe import Split
from engine.report.documents import prose
from engine.report.documents.pack import make_pack
from engine.report.exhibits import performance, robustness
from engine.report.exhibits.time_to_event import survival
from engine.report.small_cells import hidden


def numbers_in(value):
    """Every number in a chart's JSON, packed arrays included."""
    if isinstance(value, dict) and "bdata" in value:
        return np.frombuffer(base64.b64decode(value["bdata"]), value["dtype"]).tolist()
    if isinstance(value, dict | list):
        return [
            each
            for part in (value.values() if isinstance(value, dict) else value)
            for each in numbers_in(part)
        ]
    return [value] if isinstance(value, int | float) else []


def test_the_pack_shows_what_the_screen_shows(evidence, printed, body):
    model = evidence.focus
    on_screen = [
        performance.league(evidence),
        *performance.ranking(evidence, performance.beside(evidence, model), 1),
        *performance.risks(evidence, model, 1)[::2],
        *performance.consequences(evidence, model, 1),
        *performance.head_to_head(evidence),
        *robustness.shorter_forms(evidence),
        *survival(replace(evidence, smallest=5), model),
    ]
    assert len(on_screen) >= 15
    for exhibit in on_screen:
        if exhibit.figure:
            assert printed[exhibit.title] == exhibit.figure.to_json()
        else:
            assert printed[exhibit.title] == [list(map(str, row.values())) for row in exhibit.rows]
    page_one = unescape(body.partition("<h2>The cohort")[0])
    for words in (
        evidence.metadata.question,
        *evidence.verdict.sentences,
    ):
        assert words in page_one


def test_no_patients_own_values_are_in_its_text_charts_or_workbook(ward, evidence, pack, printed, body):
    cells = [
        cell
        for sheet in openpyxl.load_workbook(io.BytesIO(pack.workbook))
        for row in sheet.values
        for cell in row
    ]
    text = re.sub(r"base64,[^\"]*", "", body) + str(cells)
    assert "SYN-" not in text
    plotted = [
        each for shown in printed.values() if isinstance(shown, str) for each in numbers_in(json.loads(shown))
    ]
    written = [float(each) for each in re.findall(r"\d+\.\d+", text)]
    assert len(plotted) > 1_000
    risks = [result.held_out.probabilities[..., 1].ravel() for result in evidence.models]
    own = np.concatenate([ward["Days"], ward.iloc[:, -1], *risks])
    assert not np.isin(own.round(9), np.round(plotted + written, 9)).any()


def test_table_one_hides_a_small_cell_and_the_one_that_would_give_it_away(printed, body):
    causes = {row[0]: row[1:6] for row in printed["Table 1"] if row[0].startswith("Cause")}
    assert causes["Cause: Metabolic"][1] == causes["Cause: Immune"][1] == "hidden"
    # Among survivors the rare cause is not listed at all, and the next smallest is hidden with it.
    assert "Kuru" not in body
    assert causes["Cause: Metabolic"][0] == "hidden"
    assert re.fullmatch(r"\d+ \(\d+%\)", causes["Cause: Viral"][1])
    assert {cell for row in causes.values() for cell in row[3:]} == {""}
    assert causes["Cause: Immune"][2] == "hidden"
    groups = {row[0]: row[1:3] for row in printed["By Cause"]}
    assert groups["Metabolic"] == groups["Immune"] == ["hidden", "hidden"]
    assert groups["Viral"][1].isdigit()


def test_the_flow_does_not_give_away_a_step_of_two_patients(printed):
    texts = " ".join(
        note["text"] for note in json.loads(printed["Who is in the cohort"])["layout"]["annotations"]
    )
    assert "about 300 patients" in texts
    assert "under 10 rows left out" in texts


@given(st.lists(st.integers(0, 12), min_size=2, max_size=6))
def test_a_hidden_count_cannot_be_had_from_the_total(counts):
    counts = np.array(counts)
    hide, small = hidden(counts, 5), (counts > 0) & (counts < 5)
    assert hide[small].all()
    assert hide.any() == small.any()
    assert not hide.any() or hide.all() or (hide.sum() > 1 and counts[hide].sum() >= 5)


def test_the_guards_exclusions_and_the_authors_are_listed_apart(printed):
    assert [row[0] for row in printed["Columns that may be known only afterwards"]] == ["Length_of_stay"]
    assert printed["Columns that the author chose to leave out"] == [["Surgeon"]]


def test_users_text_stays_text(pack, body):
    assert "<img" not in body
    book = openpyxl.load_workbook(io.BytesIO(pack.workbook))
    hostile = [cell for sheet in book for row in sheet for cell in row if str(cell.value).startswith("=1+1")]
    assert {cell.data_type for cell in hostile} == {"s"}


def test_tripod_leaves_blanks_blank_and_claims_no_compliance(printed, body):
    assert ["17", "Ethical approval", "Author", ""] in printed["TRIPOD+AI"]
    assert "complian" not in body.lower()
    assert ["Seed and search effort", "7, quick"] in printed["Provenance"]


def test_synthetic_data_are_labelled_on_every_page_and_sheet(evidence):
    pack = make_pack(replace(evidence, synthetic=True, credit="Synthetic data, made up."))
    assert b'@bottom-left { content: "Synthetic data"' in pack.html
    assert all(
        sheet["A1"].value.startswith("Synthetic")
        for sheet in openpyxl.load_workbook(io.BytesIO(pack.workbook))
    )


def test_a_model_that_is_no_better_than_chance_is_barred_from_decisions_and_has_no_short_form(evidence):
    def reversed_(result):
        held_out = result.held_out
        return replace(result, held_out=replace(held_out, probabilities=held_out.probabilities[..., ::-1]))

    useless = replace(evidence, results=[reversed_(result) for result in evidence.results])
    assert evidence.short_form
    assert (useless.short_form, robustness.shorter_forms(useless)) == (None, [])
    assert prose.not_for(useless)[0].startswith("Any decision")
    assert prose.not_for(useless)[1:] == prose.not_for(evidence)


@pytest.mark.parametrize("split", [None, Split(kind="temporal", column="Days")])
def test_beside_a_hold_out_the_papers_protocols_are_said_to_use_every_row(evidence, split):
    gap = OptimismGap(PAPERS["lung"], "Ant colony", 0.9, evidence.focus.auroc, 0.9, 0.8)
    _, table = robustness.optimism_gap(
        replace(evidence, gaps=[gap], recipe=evidence.recipe.changed(split=split))
    )
    assert ("the held-out ones included" in table.note) == bool(split)
