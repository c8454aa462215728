"""`run` and `papers`, which fit and validate models."""

import sys
import time
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from engine.cli.model_files import untouched_text
from engine.cli.options import Commands, add_command, given, names_in
from engine.cli.reading import add_reading_options, advising, with_reading_options
from engine.cli.terminal import Document, lines_of, table_of
from engine.cohort import UnansweredError
from engine.errors import InputError
from engine.execution import FIRST_RUN, cluster_address, compiling_sign, spares, why_stopped
from engine.recipe import DAYS_IN, Outcome, Recipe, Source, read_recipe
from engine.studies import Study

if TYPE_CHECKING:
    from engine.studies import Run

_SECONDS_BETWEEN_REPORTS = 0.25


def register(commands: Commands) -> None:
    parser = add_command(
        commands, "run", "Validate models on a file or a TOML recipe. Running again resumes.", run, run_text
    )
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the study folder to write")
    parser.add_argument("--outcome", metavar="COL")
    parser.add_argument("--event", metavar="VALUE", help="the outcome whose risk is reported")
    parser.add_argument("--time", metavar="COL", help="the follow-up, which makes the outcome a status")
    parser.add_argument("--horizon", type=float, metavar="TIME", help="by when the event is predicted")
    parser.add_argument(
        "--unit", choices=list(DAYS_IN), help="the follow-up's; by default its header's, or days"
    )
    parser.add_argument("--horizon-unit", choices=list(DAYS_IN), help="by default the follow-up's")
    parser.add_argument("--competing", metavar="A,B", help="statuses that rule the event out")
    parser.add_argument("--censored", metavar="A,B", help="statuses that only mean that follow-up ended")
    parser.add_argument("--same-as-event", metavar="A,B", help="other statuses that are the event")
    parser.add_argument("--id", metavar="COL", help="the column that identifies a patient")
    parser.add_argument("--exclude", metavar="A,B", help="columns to leave out")
    parser.add_argument("--known", metavar="A,B", help="columns that you confirm are known in time")
    parser.add_argument("--score", metavar="COL", help="the clinical score to compare with")
    parser.add_argument("--risk", metavar="COL", help="a published model's risks, to validate as they stand")
    parser.add_argument("--methods", metavar="a,b")
    parser.add_argument("--preset", choices=["quick", "full"])
    parser.add_argument("--folds", type=int, metavar="N")
    design = parser.add_mutually_exclusive_group()
    design.add_argument(
        "--temporal", metavar="COL", help="test on the latest quarter of patients by this date"
    )
    design.add_argument("--centre", metavar="COL", help="test on each centre in turn")
    design.add_argument("--external", type=Path, metavar="FILE", help="test on a second file")
    parser.add_argument(
        "--control", action="store_true", help="validate the recommended model on shuffled outcomes too"
    )
    parser.add_argument("--seed", type=int, metavar="N")
    parser.add_argument("--workers", type=int, metavar="N", help="by default one for each core")
    add_reading_options(parser)

    parser = add_command(
        commands,
        "papers",
        "Run the papers' experiments and comparators on a study that has been run.",
        papers,
        papers_text,
    )
    parser.add_argument("study", type=Path, metavar="DIR")
    parser.add_argument("--only", metavar="a,b", help="some of the papers, such as lung,liver")


# This process is a worker too, so one spare fills a second core.
@spares.ready(1)
def run(args: Namespace) -> Document:
    from engine.store import control_job
    from engine.studies import compared_windows, figures, prepare_study, prepare_windows, summary
    from engine.validation import recommend

    is_recipe = args.file.suffix.lower() == ".toml"
    base = (
        read_recipe(args.file)
        if is_recipe
        else Recipe(name=args.file.stem, source=Source(path=args.file.name))
    )
    recipe = _amended(base, args)
    with advising(recipe.source, args.file.parent):
        try:
            prepared = prepare_study(recipe, args.file.parent, args.out, partial(print, file=sys.stderr))
        except UnansweredError as error:
            options = dict.fromkeys(question.option for question in error.questions)
            raise InputError(" ".join([str(error), *options])) from None
    print(prepared.metadata.question, file=sys.stderr)
    carry_out(prepared, args.workers)
    if args.control and (pick := recommend(prepared.results())):
        prepared.ask_for(control_job(pick.result.method.name))
        carry_out(prepared, args.workers)
    study = Study(args.out)
    for window in prepare_windows(study, prepared.recipe):
        carry_out(window, args.workers)
    compared = [(window, window.result) for window in compared_windows(study, prepared.recipe)]
    return summary(prepared) | {
        "windows": [{"window": window.label, **figures(result)} for window, result in compared if result]
    }


def _amended(recipe: Recipe, args: Namespace) -> Recipe:
    """Options on the command line override the recipe's."""
    if not (recipe.outcome or args.outcome):
        raise InputError("Name the column to predict, with --outcome.")
    changes = given(column=args.outcome, event=args.event, time=args.time, horizon=args.horizon)
    changes |= given(unit=args.unit, horizon_unit=args.horizon_unit or args.unit)
    changes |= given(
        **{role: names_in(getattr(args, role)) for role in ("competing", "censored", "same_as_event")}
    )
    outcome = (recipe.outcome or Outcome(column=args.outcome)).changed(**changes)
    splits = given(temporal=args.temporal, centre=args.centre)
    split = next(({"kind": kind, "column": column} for kind, column in splits.items()), recipe.split)
    if args.external:
        split = {"kind": "external", "source": Source(path=str(args.external.absolute()))}
    return recipe.changed(
        split=split,
        outcome=outcome,
        source=recipe.source and with_reading_options(args, recipe.source, args.file.parent),
        validation=recipe.validation.changed(**given(folds=args.folds)),
        **given(patient=args.id, clinical_score=args.score, preset=args.preset, seed=args.seed),
        **given(risk=args.risk, exclude=names_in(args.exclude), methods=names_in(args.methods)),
        # Confirming more variables must not withdraw what the recipe has confirmed.
        known=list(dict.fromkeys([*recipe.known, *(names_in(args.known) or ())])),
    )


class _Reporter:
    """Tells standard error how far a run has got, and each method's AUROC as soon as it is validated."""

    def __init__(self, run: Run) -> None:
        self.run, self.due = run, 0.0
        self.told: set[object] = {"baseline", *(method.name for method in run.finished_methods())}

    def __call__(self) -> None:
        if time.monotonic() < self.due:
            return
        self.due = time.monotonic() + _SECONDS_BETWEEN_REPORTS
        if compiling_sign(self.run.folder).exists() and self._is_news(FIRST_RUN):
            print(FIRST_RUN, file=sys.stderr)
        for method in self.run.finished_methods():
            if self._is_news(method.name):
                auroc = self.run.result(method).auroc
                print(
                    f"{method.name}: AUROC {_interval(auroc.value, auroc.low, auroc.high)}", file=sys.stderr
                )
        now = self.run.progress()
        if self._is_news(int(now.share * 10)):
            print(f"{now.done} of {now.total} fits, about {now.seconds_left:.0f} s left", file=sys.stderr)

    def _is_news(self, subject: object) -> bool:
        new = subject not in self.told
        self.told.add(subject)
        return new


def carry_out(prepared: Run, count: int | None = None) -> None:
    """Finish a run with `count` workers, of which this process is one, since it has done its imports."""
    from threadpoolctl import threadpool_limits

    from engine.execution import n_workers, work

    report = _Reporter(prepared)

    def stopped() -> InputError:
        reason = why_stopped(prepared.folder) or "Memory or disk space may have run out."
        return InputError(f"The run stopped early. {reason} Run it again to resume.")

    def before_task() -> None:
        if why_stopped(prepared.folder) and prepared.pending():
            raise stopped()
        report()

    try:
        if cluster_address():
            prepared.start()
            if prepared.wait(lambda _: report()).state != "finished":
                raise stopped()
        else:
            prepared.start(max(count or n_workers(), 1) - 1)
            # One thread, as in the other workers, so that it changes no result who does a task.
            with threadpool_limits(1):
                work(prepared, before_task, watched=False)
    finally:
        prepared.cancel()


def papers(args: Namespace) -> Document:
    from engine.papers import PAPERS
    from engine.store import ExperimentsJob
    from engine.studies import experiments, latest_run

    names, latest = names_in(args.only) or list(PAPERS), latest_run(Study(args.study))
    if unknown := set(names) - set(PAPERS):
        raise InputError(f'There is no paper "{min(unknown)}". The papers are {", ".join(PAPERS)}.')
    latest.ask_for(*map(ExperimentsJob, names))
    carry_out(latest)
    return experiments(latest)


def run_text(document: Document) -> str:
    gaps = [
        [gap["name"], f"{gap['auroc']:.3f}", f"{gap['validated_auroc']:.3f}"]
        for gap in document["as_published"]
    ]
    return lines_of(
        f"{document['rows']:,} rows, {document['patients']:,} patients, {document['events']:,} events",
        *document["notes"],
        *(
            f"{each['column']}: {each['count']:,} left blank. {each['reason']}"
            for each in document["blanked"]
        ),
        *(f"Left out {found['column']}: {found['reason']}" for found in document["excluded"]),
        *(
            ["", "The published model", *untouched_text(document["published"])]
            if "published" in document
            else []
        ),
        "",
        document["design"],
        _models([*document["models"], *document["short_forms"], *document["controls"]]),
        *_failures(document),
        *(["", table_of(["AUROC", "As published", "Validated"], gaps)] if gaps else []),
        *(f"{each['window']}: AUROC {each['auroc']:.3f} with {each['name']}" for each in document["windows"]),
        "",
        document["verdict"],
        *(f"{each['text']} {each['option']}" for each in document["questions"]),
        *(
            [f"To confirm them: --known {','.join(document['unconfirmed'])}"]
            if document["provisional"]
            else []
        ),
    )


def papers_text(document: Document) -> str:
    lines = []
    for name, paper in document["papers"].items():
        for title, models in paper["comparisons"].items():
            lines += [f"{name}: {title}", _models(models), ""]
        for panel in paper["panels"]:
            if panel["kind"] == "table":
                cells = [
                    [f"{cell:.3g}" if isinstance(cell, float) else cell for cell in row.values()]
                    for row in panel["rows"]
                ]
                lines += [f"{name}: {panel['title']}", table_of(list(panel["rows"][0]), cells), ""]
            elif panel["kind"] == "formula":
                lines += [f"{name}: {panel['title']}", panel["text"], ""]
    return lines_of(*lines, *_failures(document), "The charts are on the dashboard's Methods screen.")


def _models(models: list[Document]) -> str:
    rows = [
        [
            model["name"],
            _interval(model["auroc"], model["auroc_low"], model["auroc_high"]),
            f"{model['log_loss']:.3f}",
            len(model["features"]),
            f"{model['seconds']:.1f}",
        ]
        for model in models
    ]
    return table_of(["Model", "AUROC (95% interval)", "Log loss", "Variables", "Seconds"], rows)


def _interval(value: float, low: float, high: float) -> str:
    return f"{value:.3f} ({low:.3f} to {high:.3f})"


def _failures(document: Document) -> list[str]:
    return [f"{failed['name']} failed. {failed['reason']}" for failed in document["failed"]]
