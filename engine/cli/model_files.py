"""`publish`, and `predict` and `recheck` on a model file, which need no study."""

import tomllib
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.cli.options import Commands, add_command, given, names_in
from engine.cli.outputs import check_output, write_files
from engine.cli.terminal import Document, lines_of, table_of
from engine.errors import InputError
from engine.recipe import DAYS_IN, Source

if TYPE_CHECKING:
    from engine.bedside import ColumnMatch, ModelFile

_MATCHING = {
    "column": ("INPUT=COL", "the file's column for an input, or nothing if it is not recorded"),
    "column_unit": ("INPUT=UNIT", "the unit of that column"),
    "level": ("INPUT:VALUE=CATEGORY", "the model's category for a value in the file"),
}
_OUTCOME = {
    "outcome": ("COL", "by default as in the model's study"),
    "event": ("VALUE", "the outcome whose risk the model gives"),
    "time": ("COL", "the follow-up, which makes the outcome a status"),
    "competing": ("A,B", "statuses that rule the event out"),
    "censored": ("A,B", "statuses that only mean that follow-up ended"),
    "same_as_event": ("A,B", "other statuses that are the event"),
    "id": ("COL", "the column that identifies a patient"),
}
_FOR_A_STUDY = ("model", "range", "table", "lift")


def register(commands: Commands) -> None:
    purpose = "Write an additive model as a model file, an offline calculator or a points chart."
    parser = add_command(commands, "publish", purpose, publish, publish_text)
    parser.add_argument(
        "study", type=Path, metavar="DIR", help="a study, a model file, or typed coefficients in TOML"
    )
    parser.add_argument(
        "--model", metavar="NAME", help="a method or a frozen model; by default the best additive one"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="model.json",
        help=".json, or .html for the calculator",
    )
    parser.add_argument("--points", action="store_true", help="make the .html the points chart")


def add_file_options(parser: ArgumentParser, with_outcome: bool) -> None:
    group = parser.add_argument_group("with a model file")
    for name, (metavar, purpose) in _MATCHING.items():
        group.add_argument(_flag(name), action="append", metavar=metavar, help=purpose)
    if with_outcome:
        for name, (metavar, purpose) in _OUTCOME.items():
            group.add_argument(_flag(name), metavar=metavar, help=purpose)
        group.add_argument("--horizon", type=float, metavar="TIME", help="by default the model's")
        group.add_argument("--unit", choices=list(DAYS_IN), help="the follow-up's")


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def names_a_model_file(args: Namespace) -> bool:
    """Whether the command is on a model file and not a study. An option for the other kind is refused."""
    is_file = not args.study.is_dir() and args.study.suffix.lower() == ".json"
    for name in _FOR_A_STUDY if is_file else (*_MATCHING, *_OUTCOME, "horizon", "unit"):
        if vars(args).get(name):
            raise InputError(f"{_flag(name)} applies only to a {'study' if is_file else 'model file'}.")
    return is_file


def publish(args: Namespace) -> Document:
    from engine.bedside import read_model_file

    check_output(args.output, (".html",) if args.points else (".json", ".html"), [args.study])
    written = None
    if args.study.is_file() and (args.model or args.points):
        raise InputError("--model and --points need a study.")
    if args.study.is_file():
        model = _typed(args.study) if args.study.suffix.lower() == ".toml" else read_model_file(args.study)
    else:
        from engine.studies import Study, published_model

        model = (written := published_model(Study(args.study), args.model)).file
    if args.output.suffix.lower() == ".json":
        content = model.as_json()
    else:
        from engine.report import calculator_page, points_page

        content = points_page(model, written.chart) if written and args.points else calculator_page(model)
    return write_files({args.output: content}) | {
        "model": written.result.method.name if written else model.name,
        "name": model.name,
        "inputs": [item.name for item in model.inputs],
        "offer": written.offer if written else "",
        "provisional": bool(model.unconfirmed),
        "synthetic": model.synthetic,
        "cautions": model.cautions,
    }


def _typed(path: Path) -> ModelFile:
    from engine.bedside import TypedModel, typed_model_file

    try:
        return typed_model_file(TypedModel.model_validate(tomllib.loads(path.read_text("utf-8-sig"))))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path.name} is not a TOML file in UTF-8: {error}.") from None


def publish_text(document: Document) -> str:
    lines = [
        document["offer"],
        *document["cautions"],
        f'Wrote "{document["name"]}" to {document["written"][0]}',
    ]
    return lines_of(*filter(None, lines))


def _matches(model: ModelFile, args: Namespace) -> dict[str, ColumnMatch]:
    from engine.bedside import ColumnMatch
    from engine.tables import level_key
    from engine.text import listed

    names = {level_key(name): item.name for item in model.inputs for name in (item.label, item.name)}
    said: dict[str, dict[str, Any]] = defaultdict(dict)
    for option, (form, _) in _MATCHING.items():
        for pair in vars(args)[option] or ():
            left, equals, value = (part.strip() for part in pair.rpartition("="))
            name, colon, theirs = left.rpartition(":") if option == "level" else (left, ":", "")
            if not (equals and colon):
                raise InputError(f"Write {_flag(option)} as {form}.")
            if level_key(name) not in names:
                inputs = listed([item.name for item in model.inputs], 20)
                raise InputError(f'The model has no input "{name}". It has {inputs}.')
            match = said[names[level_key(name)]]
            if option == "level":
                match.setdefault("levels", {})[theirs] = value
            else:
                match[option.removeprefix("column_")] = value or None
    return {name: ColumnMatch(**match) for name, match in said.items()}


@contextmanager
def _advising() -> Iterator[None]:
    from engine.bedside import UnmatchedError
    from engine.cohort import UnansweredError

    try:
        yield
    except UnmatchedError as error:
        raise InputError(f"{error} Name each one's column with --column INPUT=COL.") from None
    except UnansweredError as error:
        raise InputError(
            " ".join([str(error), *dict.fromkeys(each.option for each in error.questions)])
        ) from None


def predict_from_file(args: Namespace, times: list[float] | None) -> Document:
    from engine.bedside import file_predictions, matched, read_model_file, score_rows
    from engine.tables import read_table

    model = read_model_file(args.study)
    with _advising():
        found = matched(
            model, Source(path=str(args.file), adjustable=False), read_table, _matches(model, args)
        )
    scored = score_rows(model, found.rows, found)
    document = file_predictions(model, found, scored, times, args.explain)
    if args.output:
        from engine.bedside import risks_table
        from engine.report import csv_file, workbook

        table, as_csv = risks_table(model, found, scored, times), args.output.suffix.lower() == ".csv"
        write_files(
            {args.output: csv_file(table, model.synthetic) if as_csv else workbook([table], model.synthetic)}
        )
    return document


def recheck_from_file(args: Namespace) -> Document:
    from engine.bedside import check_model_file, read_model_file
    from engine.report import shifts
    from engine.tables import read_table

    if target := args.recalibrate and Path(args.recalibrate):
        check_output(target, (".json",), [args.study, args.file])
    model, source = read_model_file(args.study), Source(path=str(args.file), adjustable=False)
    said = given(column=args.outcome, event=args.event, time=args.time, horizon=args.horizon, unit=args.unit)
    said |= given(**{role: names_in(vars(args)[role]) for role in ("competing", "censored", "same_as_event")})
    with _advising():
        checked = check_model_file(model, source, read_table, said, _matches(model, args), args.id)
    document, made = checked.document(), checked.recalibrated() if target else None
    if made:
        write_files({target: made.as_json()})
    return document | {
        "model": model.name,
        "provisional": bool(model.unconfirmed),
        "synthetic": model.synthetic,
        "cautions": model.cautions,
        "already_seen": None,
        "conversions": checked.found.notes,
        "shifts": shifts(checked).rows,
        "failed": checked.failed,
        "recalibrated": made and str(target),
        "recalibration": made and made.evidence,
    }


def untouched_text(document: Document) -> list[str]:
    """The lines for an outside model's figures, from a re-check or from `run --risk`."""

    def spelt(ends: Document, spec: str = ".3f") -> str:
        return (
            "unknown"
            if None in ends.values()
            else "{value:{0}} ({low:{0}} to {high:{0}})".format(spec, **ends)
        )

    titles = {
        "auroc": "AUROC",
        "observed_over_expected": "Observed / expected",
        "slope": "Calibration slope",
        "intercept": "Calibration intercept",
        "brier": "Brier score",
        "net_benefit": f"Net benefit at {document.get('threshold', 0):.3g}",
    }
    rows = [[title, spelt(document[key])] for key, title in titles.items() if key in document]
    gains = [
        [each["name"], spelt(each["brier_change"], "+z.4f"), spelt(each["net_benefit_change"], "+z.3f")]
        for each in document.get("updates", ())
    ]
    tables = [
        table_of(["Untouched", "Value (95% interval)"], rows),
        "",
        table_of(["Update", "Brier score", "Net benefit"], gains),
    ]
    return [*document["notes"], "", *([*tables, ""] if rows else []), document["verdict"]]
