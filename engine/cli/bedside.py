"""`predict`, `freeze` and `recheck`, which put a model to use."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from engine.cli import model_files
from engine.cli.options import Commands, add_command, names_in
from engine.cli.outputs import check_output, write_files
from engine.cli.terminal import Document, lines_of, table_of
from engine.errors import InputError
from engine.recipe import Source
from engine.studies import Study

if TYPE_CHECKING:
    from engine.report import Scored
    from engine.tables import Table

_SECONDS_BETWEEN_REPORTS = 2


def register(commands: Commands) -> None:
    model_files.register(commands)
    parser = add_command(
        commands, "predict", "Give the risk of each patient in a file.", predict, predict_text
    )
    parser.add_argument("study", type=Path, metavar="DIR", help="a study, or a model file")
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument(
        "--times", metavar="T1,T2", help="add the risks by these times, in the follow-up's unit"
    )
    parser.add_argument(
        "--model", metavar="NAME", help="a method or a frozen model; by default the recommended one"
    )
    parser.add_argument(
        "--explain",
        action="store_true",
        help="add each variable's SHAP contribution, and explain every row of a long table",
    )
    parser.add_argument("--range", action="store_true", help="add each risk's range from refits")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="risks.xlsx", help="also write a table: .xlsx or .csv"
    )
    _add_tables(parser)
    model_files.add_file_options(parser, with_outcome=False)

    parser = add_command(
        commands,
        "freeze",
        "Save a validated model under a name, safe from later changes to the study.",
        freeze,
        freeze_text,
    )
    parser.add_argument("study", type=Path, metavar="DIR")
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--model", metavar="METHOD", help="by default the recommended one")

    parser = add_command(
        commands,
        "recheck",
        "Try a frozen model or a model file on another export, without refitting it.",
        recheck,
        recheck_text,
    )
    parser.add_argument("study", type=Path, metavar="DIR", help="a study, or a model file")
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--model", metavar="NAME", help="the frozen model")
    parser.add_argument("--lift", metavar="A,B", help="columns whose filters only set the period")
    parser.add_argument(
        "--recalibrate", metavar="NAME", help="also save a recalibrated version, or a model file"
    )
    _add_tables(parser)
    model_files.add_file_options(parser, with_outcome=True)


def _add_tables(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--table", action="append", default=[], metavar="NAME=FILE", help="the new patients' linked table"
    )


def _tables(args: Namespace) -> dict[str, Path]:
    return {name: Path(file) for name, _, file in (each.partition("=") for each in args.table)}


def _times(option: str | None) -> list[float] | None:
    try:
        return None if option is None else [float(time) for time in option.split(",")]
    except ValueError:
        raise InputError("Give --times as numbers with commas between, as in 365,1826.") from None


def predict(args: Namespace) -> Document:
    times = _times(args.times)
    if args.output:
        check_output(args.output, (".xlsx", ".csv"), [args.study, args.file, *_tables(args).values()])
    if model_files.names_a_model_file(args):
        return model_files.predict_from_file(args, times)
    from engine.report import EXPLAINED_AT_ONCE, Scored
    from engine.studies import model_named, predictions

    study = Study(args.study)
    name, bedside = model_named(study, args.model, args.range)
    assessed = bedside.from_file(args.file, _tables(args))
    scored, synthetic = Scored(bedside, assessed, times=times), study.about.synthetic
    if args.explain or args.output:
        _explain(scored, scored.unexplained(None if args.explain else EXPLAINED_AT_ONCE))
    answers = predictions(bedside, assessed, args.explain, times, scored.why)
    if args.output:
        from engine.report import csv_file, workbook

        as_csv = args.output.suffix.lower() == ".csv"
        write_files(
            {
                args.output: csv_file(scored.table(), synthetic)
                if as_csv
                else workbook([scored.table()], synthetic)
            }
        )
    status = {"provisional": bool(bedside.unconfirmed), "failed_recheck": bool(bedside.failure)}
    return {"model": name} | status | answers


def _explain(scored: Scored, rows: list[int]) -> None:
    from threadpoolctl import threadpool_limits

    reported = monotonic()
    # The rows fill the cores between them.
    with threadpool_limits(1):
        for done in scored.explaining(rows):
            if monotonic() - reported >= _SECONDS_BETWEEN_REPORTS:
                print(f"{done:,} of {len(rows):,} explained", file=sys.stderr)
                reported = monotonic()


def freeze(args: Namespace) -> Document:
    from engine.studies import evidence_of, in_use, latest_run, recommended

    latest = latest_run(Study(args.study))
    return in_use.freeze(latest, args.model or recommended(evidence_of(latest)), args.name).model_dump(
        mode="json"
    )


def recheck(args: Namespace) -> Document:
    if model_files.names_a_model_file(args):
        return model_files.recheck_from_file(args)
    if args.model is None:
        raise InputError("Name the frozen model to re-check, with --model.")
    from engine.cohort import MAIN
    from engine.studies import Newer, frozen_versions, in_use, rechecked, version_named
    from engine.tables import find, read_table
    from engine.text import listed

    study = Study(args.study)
    if (version := version_named(study, args.model)) is None:
        frozen = (
            listed([each.name for each in frozen_versions(study)]) or "none; make one with graftwise freeze"
        )
        raise InputError(f'There is no frozen model "{args.model}". This study has {frozen}.')
    version, bedside = in_use.open_version(study, version)
    links = [link.name for link in bedside.recipe.linked]
    files = {MAIN: args.file} | {find(name, links, "a table"): file for name, file in _tables(args).items()}
    sources = {name: Source(path=str(file.absolute())) for name, file in files.items()}
    newer = Newer(sources=sources, lifted=[*in_use.period_filters(bedside), *(names_in(args.lift) or ())])

    def read(source: Source) -> Table:
        return read_table(source) if Path(source.path).is_absolute() else study.read(source)

    checked, made = in_use.recheck(study, version, bedside, newer, read), None
    in_use.record_recheck(study, version, checked)
    if args.recalibrate:
        kept = {name: study.keep_source(source, Path()) for name, source in sources.items()}
        made = in_use.recalibrate(study, version, checked, newer.changed(sources=kept), args.recalibrate)
    return rechecked(checked) | {
        "failed": checked.failed,
        "recalibrated": made and made.name,
        "recalibration": made and made.evidence,
    }


def predict_text(document: Document) -> str:
    from engine.bedside import in_hundred, range_in_hundred

    cohort = f"; cohort {in_hundred(rate, False)}" if (rate := document["cohort_risk"]) else ""
    lines = [f"Risk of {document['event']}, from {document['model']}{cohort}"]
    lines += [*document["cautions"], *document.get("conversions", ())]
    for number, answer in enumerate(document["predictions"], 1):
        risk = "no risk given" if answer["risk"] is None else in_hundred(answer["risk"])
        span = f" (range {range_in_hundred(*answer['range'])})" if answer.get("range") else ""
        mark = ", provisional" if document["provisional"] and answer["risk"] is not None else ""
        lines.append(f"Patient {number}: {risk}{span}{mark}")
        if curve := answer.get("curve"):
            for time, event, competing in zip(
                curve["times"], curve["event"], curve["competing"], strict=True
            ):
                other = f"; a competing event {in_hundred(competing)}" if competing else ""
                lines.append(f"  by {time:g}: {in_hundred(event)}{other}")
        terms = sorted((answer.get("terms") or {}).items(), key=lambda item: -abs(item[1]))
        lines += [f"  {part:+.2f} on the log scale  {name}" for name, part in terms[:5]]
        drivers = sorted((answer.get("contributions") or {}).items(), key=lambda item: -abs(item[1]))
        lines += [f"  {100 * change:+.1f} points  {name}" for name, change in drivers[:5]]
        lines += [f"  {warning}" for warning in answer["warnings"]]
    return lines_of(*lines)


def freeze_text(document: Document) -> str:
    from engine.text import listed

    return lines_of(
        f'Froze {document["label"]} as "{document["name"]}".',
        document["question"],
        document["evidence"],
        f"It is provisional until {listed(document['unconfirmed'], 10)} are confirmed with graftwise run --known."
        if document["unconfirmed"]
        else "",
    )


def _frozen_text(document: Document) -> list[str]:
    seen = f"Left out {document['already_seen']:,} rows of patients whom the model had already seen."
    return [*document["conversions"], seen, "", document["verdict"]]


def recheck_text(document: Document) -> str:
    shifts = document["shifts"]
    return lines_of(
        table_of(list(shifts[0]), [list(shift.values()) for shift in shifts]) if shifts else "",
        *(model_files.untouched_text(document) if "notes" in document else _frozen_text(document)),
        *document.get("cautions", ()),
        *(
            [f'Saved "{document["recalibrated"]}". {document["recalibration"]}']
            if document["recalibrated"]
            else []
        ),
    )
