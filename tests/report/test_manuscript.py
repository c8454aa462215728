import io
import os
import re
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import docx
import numpy as np
import pytest

from engine.cli import main
from engine.exhibit import Exhibit
from engine.report.documents import prose
from engine.report.documents.word import WordDocument
from engine.report.exhibits import performance


@pytest.fixture(scope="module")
def folder(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    assert main(["report", str(run.study_folder), "-o", str(folder / "paper.docx")]) == 0
    return folder


@pytest.fixture(scope="module")
def paper(folder):
    return docx.Document(folder / "paper.docx")


def cells(table):
    return [[cell.text for cell in row.cells] for row in table.rows]


def test_its_tables_are_words_own_and_hold_the_screens_figures(paper, evidence):
    one, models, calibration, accuracy, *rest = map(cells, paper.tables)
    assert one[0][0] == "Variable"
    assert [row[:2] for row in models[1:]] == [
        [*row.values()][:2] for row in performance.league(evidence).rows
    ]
    assert calibration[1] == [*performance.risks(evidence, evidence.focus, 1)[2].rows[0].values()]
    assert accuracy[0][1:] == [
        "Sensitivity",
        "Specificity",
        "Positive predictive value",
        "Negative predictive value",
    ]
    assert any(["17", "Ethical approval", "Author", ""] in table for table in rest)
    text = " ".join(each.text for each in paper.paragraphs)
    for words in (
        str(evidence.pick.auroc),
        "predicted at 30 days",
        "Length_of_stay",
        evidence.verdict.headline,
        "the sum of its terms",
        "A worked example",
    ):
        assert words in text


def test_each_figure_is_also_an_svg_under_its_number(paper, folder):
    numbers = [found[1] for each in paper.paragraphs if (found := re.match(r"Figure (S?\d+)\. ", each.text))]
    assert len(numbers) == len(paper.inline_shapes) > 6
    assert {path.name for path in folder.glob("*.svg")} == {
        f"paper-figure-{each.lower()}.svg" for each in numbers
    }
    assert "about 300 patients" in "".join(
        ElementTree.parse(folder / "paper-figure-1.svg").getroot().itertext()
    )


def test_it_holds_no_patients_own_value_or_rare_category(paper, ward):
    text = " ".join(paper.element.itertext())
    assert "SYN-" not in text
    assert "Kuru" not in text
    written = [float(each) for each in re.findall(r"\d+\.\d+", text)]
    assert not np.isin(np.r_[ward["Days"], ward.iloc[:, -1]], written).any()


def test_tripod_item_22_is_filled_only_by_a_model_that_is_written_down(evidence):
    def status(method, *written):
        alone = replace(evidence, results=[evidence.results[0], evidence.named(method)])
        return next(row["Status"] for row in prose.tripod(alone, written).rows if row["Item"] == "22")

    equation = Exhibit("The equation", formula="1 + x")
    assert (status("penalised-logistic"), status("penalised-logistic", equation)) == ("Author", "Filled")
    # Another model's equation stands in for this one's.
    assert status("naive-bayes", equation) == "Author"


def test_control_characters_are_dropped_and_synthetic_data_are_marked_on_each_page():
    document = WordDocument("A\x0bB", "Synthetic data")
    document.exhibit(Exhibit("Odd\x00", rows=[{"<w:p>\x1f": "=1+1"}]))
    opened = docx.Document(io.BytesIO(document.content()))
    assert cells(opened.tables[0]) == [["<w:p> "], ["=1+1"]]
    assert "Synthetic data" in opened.sections[0].footer.paragraphs[0].text


@pytest.mark.skipif(
    not (shutil.which("soffice") and shutil.which("pdftotext"))
    and not os.environ.get("GRAFTWISE_REQUIRE_BROWSER"),
    reason="LibreOffice and Poppler are not installed",
)
def test_libreoffice_opens_the_manuscript_and_the_workbook(folder, pack, evidence):
    (folder / "tables.xlsx").write_bytes(pack.workbook)
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    convert = ["soffice", profile, "--headless", "--convert-to", "pdf", "paper.docx", "tables.xlsx"]
    subprocess.run(convert, cwd=folder, check=True, capture_output=True, timeout=180)

    def read(*command):
        return subprocess.check_output(command, cwd=folder, text=True)

    paper, tables = (
        " ".join(read("pdftotext", "-raw", name, "-").split()) for name in ("paper.pdf", "tables.pdf")
    )
    for text in (paper, tables):
        assert str(evidence.auroc_of(evidence.focus, 1)) in text
        assert "=1+1 <img src=x>" in text
        assert "Ethical approval" in text
    at_full_size = re.findall(r"\d image +1950 ", read("pdfimages", "-list", "paper.pdf"))
    assert len(at_full_size) == len(list(folder.glob("*.svg")))
