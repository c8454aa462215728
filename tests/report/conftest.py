import re
from html import unescape

import numpy as np
import pytest

from engine.recipe import Recipe
from engine.report.documents.pack import make_pack
from engine.studies.evidence import evidence_of
from engine.studies.start import prepare_study


@pytest.fixture(scope="package")
def ward(patients):
    """Synthetic patients with follow-up, rare categories, a hostile name, and two who are too young."""
    frame, rng = patients(300), np.random.default_rng(1)
    died = (frame["Result"] == "Died").to_numpy()
    cause = np.where(np.arange(300) % 2, "Viral", "Toxic").astype(object)
    cause[np.flatnonzero(died)[:2]] = cause[np.flatnonzero(~died)[:20]] = "Metabolic"
    cause[np.flatnonzero(died)[2:12]] = "Immune"
    cause[np.flatnonzero(~died)[-1]] = "Kuru"
    frame.loc[[100, 101], "Age"] = 9
    return frame.assign(
        Cause=cause,
        Days=np.where(died, rng.uniform(0, 30, 300), rng.uniform(20, 200, 300)).round(5),
        Length_of_stay=rng.integers(40, size=300),
        Surgeon=rng.choice(["A", "B"], 300),
        **{"=1+1 <img src=x>": rng.normal(5_000, 1_000, 300).round(4)},
    )


@pytest.fixture(scope="package")
def run(ward, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ward")
    ward.to_csv(folder / "ward.csv", index=False)
    recipe = Recipe(
        source={"path": "ward.csv"},
        outcome={"column": "Result", "event": "Died", "time": "Days", "horizon": 30},
        filters=[{"column": "Age", "low": 18}],
        clinical_score="Age",
        exclude=["Surgeon"],
        methods=["penalised-logistic", "naive-bayes"],
        validation={"folds": 3, "repeats": 2},
        subgroups=["Cause"],
        seed=7,
    )
    run = prepare_study(recipe, folder, folder / "study")
    run.start(1)
    assert (run.wait().state, run.failures()) == ("finished", {})
    return run


@pytest.fixture(scope="package")
def evidence(run):
    return evidence_of(run)


@pytest.fixture(scope="package")
def pack(evidence):
    return make_pack(evidence)


@pytest.fixture(scope="package")
def body(pack):
    """The pack without the plotting library."""
    return pack.html.decode().partition("<body>")[2]


@pytest.fixture(scope="package")
def printed(body):
    """Each exhibit by its title: the JSON of a chart, or the rows of a table."""
    found = {}
    for title, content in re.findall(r"<h3>(.*?)</h3>(.*?)</div>", body, re.DOTALL):
        chart = re.search(r'data-figure="(.*?)"', content)
        rows = [re.findall(r"<td>(.*?)</td>", row) for row in re.findall(r"<tr.*?</tr>", content)[1:]]
        found[unescape(title)] = unescape(chart[1]) if chart else [list(map(unescape, row)) for row in rows]
    return found
