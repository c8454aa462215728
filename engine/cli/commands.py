"""What each command does. Each imports only what it needs, so that none waits for another's libraries."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import engine
from engine.errors import InputError
from engine.recipe import Outcome, Recipe, Source, read_recipe
from engine.studies import archive, audit, spares
from engine.studies.files import replacing
from engine.studies.library import copy_in, library
from engine.studies.study import Study, local_account
from engine.studies.workers import why_stopped

if TYPE_CHECKING:
    from engine.studies.run import Run
    from engine.tables import Table


def dashboard(args: Namespace) -> int:
    from streamlit.web.cli import main as streamlit

    if args.study:
        copy_in(args.study)
    root = Path(engine.__file__).parent.parent
    installed = root / "graftwise_dashboard" / "app.py"
    port = [f"--server.port={args.port}"] if args.port else []
    return int(streamlit(["run", str(installed if installed.exists() else root / "app.py"), *port]))


def inspect(args: Namespace) -> dict[str, Any]:
    from engine.tables import read_table

    table = read_table(_source(args, Source(path=str(args.file))))
    columns = []
    for name, column in table.columns.items():
        described = column.model_dump(
            include={"name", "type", "missing", "label", "problem", "proposed_missing"}
        )
        if column.type == "number":
            described["mean"] = float(table.frame[name].mean()) if column.missing < len(table.frame) else None
        columns.append(described)
    return {
        "rows": len(table.frame),
        "columns": columns,
        "receipt": [note.sentence for note in table.receipt],
    }


@spares.ready()
def run(args: Namespace) -> dict[str, Any]:
    from engine.models.catalogue import SHUFFLED
    from engine.studies.answers import figures, summary
    from engine.studies.start import prepare_study
    from engine.studies.windows import prepare_windows, windows
    from engine.validation.comparison import recommend

    is_recipe = args.file.suffix.lower() == ".toml"
    base = (
        read_recipe(args.file)
        if is_recipe
        else Recipe(name=args.file.stem, source=Source(path=args.file.name))
    )
    prepared = prepare_study(_amended(base, args), args.file.parent, args.out)
    print(prepared.description.question, *prepared.description.warnings, sep="\n", file=sys.stderr)
    carry_out(prepared, args.workers)
    if args.control and (pick := recommend(prepared.results())):
        prepared.ask_for(pick.result.method.name + SHUFFLED)
        carry_out(prepared, args.workers)
    study = Study(args.out)
    for window in prepare_windows(study, prepared.recipe):
        carry_out(window, args.workers)
    compared = [(window, window.result) for window in windows(study, prepared.recipe)]
    return summary(prepared) | {
        "windows": [{"window": window.label, **figures(result)} for window, result in compared if result]
    }


def carry_out(prepared: "Run", workers: int | None = None) -> None:
    reported = -1

    def report(progress: Any) -> None:
        nonlocal reported
        if int(progress.share * 10) > reported:
            reported = int(progress.share * 10)
            print(
                f"{progress.done} of {progress.total} fits, about {progress.seconds_left:.0f} s left",
                file=sys.stderr,
            )

    try:
        prepared.start(workers)
        finished = prepared.wait(report).state == "finished"
    finally:
        prepared.cancel()
    if not finished:
        reason = why_stopped(prepared.folder) or "Memory or disk space may have run out."
        raise InputError(f"The run stopped early. {reason} Run it again to resume.")


def papers(args: Namespace) -> dict[str, Any]:
    from engine.papers import PAPERS, experiments_job
    from engine.studies.answers import experiments

    names, latest = _names(args.only) or list(PAPERS), _latest_run(args.study)
    if unknown := set(names) - set(PAPERS):
        raise InputError(f'There is no paper "{min(unknown)}". The papers are {", ".join(PAPERS)}.')
    latest.ask_for(*(experiments_job(PAPERS[name]) for name in names))
    carry_out(latest)
    return experiments(latest)


def report(args: Namespace) -> dict[str, Any]:
    from engine.report.handover import handover
    from engine.report.pack import make_pack
    from engine.studies.evidence import evidence_of

    latest = _latest_run(args.study)
    if not latest.validated:
        raise InputError(f"The run in {args.study} has not finished. Run it again to resume.")
    evidence = evidence_of(latest)
    pack = make_pack(evidence)
    written = {
        args.output.with_name(f"{args.output.stem}-tables.xlsx"): pack.workbook,
        args.output: pack.html,
    }
    if args.predictions:
        written[args.predictions] = handover(evidence)
    return _write(written)


def export(args: Namespace) -> dict[str, Any]:
    study = Study(args.study)
    with replacing(args.output) as scratch:
        archive.export_study(study, scratch)
    if study.folder.resolve().parent == library().resolve():
        audit.record(local_account(), "exported", study.id, "study.zip")
    return {"written": [str(args.output)]}


def import_(args: Namespace) -> dict[str, Any]:
    study = archive.import_study(args.file, args.owner)
    audit.record(local_account(), "imported", study.id, args.owner)
    return {"written": [str(study.folder)]}


def predict(args: Namespace) -> dict[str, Any]:
    from engine.studies.answers import model_named, predictions

    study = Study(args.study)
    name, bedside = model_named(study, args.model, args.range)
    assessed = bedside.from_file(args.file, _tables(args))
    if args.output:
        from engine.report.scored import scored_table
        from engine.report.workbook import workbook

        _write({args.output: workbook([scored_table(bedside, assessed)], study.about.synthetic)})
    return {"model": name} | predictions(bedside, assessed, args.explain)


def freeze(args: Namespace) -> dict[str, Any]:
    from engine.studies import in_use
    from engine.studies.answers import recommended
    from engine.studies.evidence import evidence_of

    latest = _latest_run(args.study)
    return in_use.freeze(latest, args.model or recommended(evidence_of(latest)), args.name).model_dump(
        mode="json"
    )


def recheck(args: Namespace) -> dict[str, Any]:
    from engine.cohort.linking import MAIN
    from engine.cohort.names import find, listed
    from engine.studies import in_use
    from engine.studies.answers import rechecked
    from engine.studies.versions import Newer, version_named, versions
    from engine.tables import read_table

    study = Study(args.study)
    if (version := version_named(study, args.model)) is None:
        frozen = listed([each.name for each in versions(study)]) or "none; make one with graftwise freeze"
        raise InputError(f'There is no frozen model "{args.model}". This study has {frozen}.')
    version, bedside = in_use.open_version(study, version)
    links = [link.name for link in bedside.recipe.linked]
    files = {MAIN: args.file} | {find(name, links, "a table"): file for name, file in _tables(args).items()}
    sources = {name: Source(path=str(file.absolute())) for name, file in files.items()}
    newer = Newer(sources=sources, lifted=[*in_use.period_filters(bedside), *(_names(args.lift) or ())])

    def read(source: Source) -> "Table":
        return read_table(source) if Path(source.path).is_absolute() else study.read(source)

    checked, made = in_use.recheck(study, version, bedside, newer, read), None
    if args.recalibrate:
        kept = {name: study.keep_source(source, Path()) for name, source in sources.items()}
        made = in_use.recalibrate(study, version, checked, newer.changed(sources=kept), args.recalibrate).name
    return rechecked(checked) | {"recalibrated": made}


def _tables(args: Namespace) -> dict[str, Path]:
    return {name: Path(file) for name, _, file in (each.partition("=") for each in args.table)}


def _write(files: dict[Path, bytes]) -> dict[str, Any]:
    for path, content in files.items():
        with replacing(path) as scratch:
            scratch.write_bytes(content)
    return {"written": [str(path) for path in files]}


def _latest_run(folder: Path) -> "Run":
    from engine.studies.answers import latest_run

    return latest_run(Study(folder))


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _names(option: str | None) -> list[str] | None:
    return None if option is None else [name.strip() for name in option.split(",") if name.strip()]


def _source(args: Namespace, source: Source) -> Source:
    options = ("sheet", "encoding", "date_order", "decimal", "unreadable_as_missing")
    return source.changed(**_given(**{name: getattr(args, name) for name in options}))


def _amended(recipe: Recipe, args: Namespace) -> Recipe:
    """Options on the command line override the recipe's."""
    if not (recipe.outcome or args.outcome):
        raise InputError("Name the column to predict, with --outcome.")
    given = _given(column=args.outcome, event=args.event, time=args.time, horizon=args.horizon)
    outcome = (recipe.outcome or Outcome(column=args.outcome)).changed(**given)
    splits = _given(temporal=args.temporal, centre=args.centre)
    split = next(({"kind": kind, "column": column} for kind, column in splits.items()), recipe.split)
    if args.external:
        split = {"kind": "external", "source": Source(path=str(args.external.absolute()))}
    return recipe.changed(
        split=split,
        outcome=outcome,
        source=recipe.source and _source(args, recipe.source),
        validation=recipe.validation.changed(**_given(folds=args.folds)),
        **_given(patient=args.id, clinical_score=args.score, preset=args.preset, seed=args.seed),
        **_given(exclude=_names(args.exclude), known=_names(args.known), methods=_names(args.methods)),
    )
