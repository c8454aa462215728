"""Each paper's method on its closest real cohort: as published, validated, and beside logistic regression."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cohorts import data_folder, tables
from benchmarks.runs import timed_run
from engine.recipe import Join, Outcome, Recipe, Source

_CLOSEST = {
    "aco-knn": "infarction",
    "bayes-forest": "kidney-graft",
    "stepwise-forest": "liver-cancer",
    "llssvr-crpso": "icu-surgical",
}


def _thrombosis() -> Recipe:
    """The paper's own three tables, joined on patient and day."""
    examinations, patients, labs = (
        Source(path=str(data_folder() / "thrombosis" / f"{name}.csv"), unreadable_as_missing=name == "labs")
        for name in ("examinations", "patients", "labs")
    )
    return Recipe(
        source=examinations,
        patient="ID",
        time_zero="Examination Date",
        joins=(
            Join(name="patients", source=patients),
            Join(name="labs", source=labs, date="Date", required=True),
        ),
        outcome=Outcome(column="Thrombosis", groups={"No": ("0",), "Yes": ("1", "2", "3")}),
        known=("LAC",),
    )


def _figures(method: str, name: str, recipe: Recipe, folder: Path) -> str:
    run = timed_run(recipe.changed(methods=[method, "logistic"]), folder)[0]
    _, ours, logistic = results = run.results()
    (gap,) = run.gaps(results)
    lead = (ours.discrimination - logistic.discrimination).interval()
    cohort = run.metadata
    return (
        f"{method} on {name} ({cohort.rows:,} rows, {cohort.events} events, {len(cohort.variables)} variables): "
        f"AUROC {gap.published_auroc:.2f} as published, {gap.validated_auroc} validated; logistic regression "
        f"{logistic.auroc}, a lead of {lead:+}. {gap.paper.metric}: {gap.published_headline:.2f} as published, "
        f"{gap.validated_headline:.2f} validated."
    )


def compare() -> Iterator[str]:
    by_name = {table.name: table for table in tables()}
    for method, name in [*_CLOSEST.items(), ("genetic-programming", "thrombosis")]:
        with TemporaryDirectory() as folder:
            recipe = by_name[name].recipe(Path(folder)) if name in by_name else _thrombosis()
            yield _figures(method, name, recipe, Path(folder))
