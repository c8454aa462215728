"""The statistician's download: held-out predictions with their folds, and the recipe that gives them."""

import io
import zipfile
from collections.abc import Mapping
from pathlib import PurePosixPath

import numpy as np
import pandas as pd
import tomli_w

from engine.recipe import Recipe
from engine.report.documents import prose
from engine.report.evidence import Evidence

_GUIDE = """\
{synthetic}held_out.csv has one line for each model, repeat and held-out row. It is patient-level data.

file     "main", or "external" for a second file that the models were tested on
row      the row's number in that file, where the header is row 1
patient  rows with the same number stay in one fold
weight   1, or the censoring weight; 0 means that the outcome is unknown
class    the outcome, numbered as below
p_N      the predicted probability of class N

{classes}

{standing}

To reproduce the figures, put the data files beside recipe.toml and run:

    graftwise run recipe.toml --out study

{provenance}
"""


def recipe_toml(recipe: Recipe) -> str:
    """With bare file names, for a folder that holds the original files."""

    def bare(path: str | None) -> str | None:
        return path and PurePosixPath(path).name

    sources = [
        source.changed(path=bare(source.path), names_file=bare(source.names_file))
        for source in recipe.sources
    ]
    return tomli_w.dumps(recipe.with_sources(sources).model_dump(mode="json", exclude_defaults=True))


def _tested_file(recipe: Recipe) -> str:
    """With an external file, every held-out row is in it."""
    return "external" if recipe.split and recipe.split.source else "main"


def _as_run(evidence: Evidence) -> Recipe:
    """`known` may have changed since the run, so it is set right for the columns that the leak guard judged."""
    metadata = evidence.metadata
    left_out = {found.column.casefold() for found in metadata.excluded if found.kind in ("leak", "question")}
    known = [name for name in evidence.recipe.known if name.casefold() not in left_out]
    listed = {name.casefold() for name in known}
    kept = [found.column for found in metadata.overridden if found.column.casefold() not in listed]
    return evidence.recipe.changed(known=[*known, *kept])


def held_out_table(evidence: Evidence) -> pd.DataFrame:
    cohort, parts = evidence.cohort, []
    for result in (*evidence.results, *evidence.forms):
        folds = result.held_out.folds
        repeats, rows = np.nonzero(folds >= 0)
        places = {
            "model": result.method.name,
            "repeat": repeats,
            "fold": folds[repeats, rows],
            "file": _tested_file(evidence.recipe),
            "row": cohort.row[rows],
        }
        outcomes = {"patient": cohort.groups[rows], "weight": cohort.weights[rows], "class": cohort.y[rows]}
        parts.append(
            pd.DataFrame(places | outcomes).join(
                pd.DataFrame(result.held_out.probabilities[repeats, rows]).add_prefix("p_")
            )
        )
    return pd.concat(parts, ignore_index=True)


def handover(evidence: Evidence) -> bytes:
    metadata = evidence.metadata
    guide = _GUIDE.format(
        synthetic="Synthetic data.\n\n" if evidence.synthetic else "",
        standing="\n".join(prose.standing(evidence)),
        classes="\n".join(
            f"{code}  {name}{' (the event)' * (code == metadata.event)}"
            for code, name in enumerate(metadata.classes)
        ),
        provenance="\n".join(f"{name}: {value}" for name, value in evidence.provenance.items()),
    )
    members = {
        "README.txt": guide,
        "recipe.toml": recipe_toml(_as_run(evidence)),
        "held_out.csv": held_out_table(evidence).to_csv(index=False),
    }
    return zipped(members)


def zipped(members: Mapping[str, str | bytes]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in members.items():
            # With no timestamp, the same results give the same bytes.
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return content.getvalue()
