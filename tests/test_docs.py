"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import tomllib
from pathlib import Path

import numpy as np
import pytest

from engine.bedside.portable.model_file import read_model_file
from engine.cli import main
from engine.recipe import Recipe

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.fixture
def files(patients, export, tmp_path, monkeypatch):
    export(patients(200))
    export(patients(3, seed=1).drop(columns="Result"), "new.csv")
    export(patients(500, seed=2), "later.csv")
    monkeypatch.chdir(tmp_path)


def test_the_commands_run(files, capsys):
    commands = [
        shlex.split(line) for block in blocks(ROOT / "docs/commands.md", "sh") for line in block.splitlines()
    ]
    assert len(commands) > 5
    for program, *arguments in commands:
        assert program == "graftwise"
        assert main(arguments) == 0, capsys.readouterr().err


def test_the_python_examples_run(files, capsys):
    examples = [example for page in PAGES for example in blocks(page, "python")]
    assert examples
    for example in examples:
        exec(example, {})
    assert "'contributions'" in capsys.readouterr().out


def test_the_recipes_are_valid():
    pages = [page for page in PAGES if page.stem not in ("deployment", "model-files")]
    recipes = [recipe for page in pages for recipe in blocks(page, "toml")]
    assert recipes
    for recipe in recipes:
        Recipe.model_validate(tomllib.loads(recipe))


def test_the_typed_model_gives_its_baseline_risk_at_its_centre(tmp_path):
    (typed := tmp_path / "mayo.toml").write_text(blocks(ROOT / "docs/model-files.md", "toml")[0], "utf-8")
    assert main(["publish", str(typed), "-o", str(tmp_path / "mayo.json")]) == 0
    risks = read_model_file(tmp_path / "mayo.json").form.risk(np.array([[1, 1, 5.07 / 0.039, 1, 0]]))
    assert risks == pytest.approx([1 - 0.774])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
