"""The command line's arguments, and its promise: one document on standard output, or exit 2 and a message."""

import argparse
import io
import json
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from engine.cli import commands, text
from engine.errors import InputError
from engine.recipe.study import plainly


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser("graftwise", description="With no command, opens the dashboard.")
    root.add_argument("--port", type=int, help="the dashboard's port")
    root.set_defaults(command="open", study=None)
    subcommands = root.add_subparsers(dest="command")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        added = subcommands.add_parser(name, help=purpose, description=purpose)
        if name != "open":
            added.add_argument("--json", action="store_true", help="print one JSON document")
        return added

    opened = command("open", "Open the dashboard, with a copy of a study folder among its studies.")
    opened.add_argument("study", type=Path, metavar="DIR")

    inspect = command("inspect", "Show how a file is read.")
    inspect.add_argument("file", type=Path, metavar="FILE")

    run = command("run", "Validate models on a file or a TOML recipe. Running again resumes.")
    run.add_argument("file", type=Path, metavar="FILE")
    run.add_argument("--out", type=Path, required=True, metavar="DIR", help="the study folder to write")
    run.add_argument("--outcome", metavar="COL")
    run.add_argument("--event", metavar="VALUE", help="the outcome whose risk is reported")
    run.add_argument("--time", metavar="COL", help="follow-up in days, which makes the outcome a status")
    run.add_argument("--horizon", type=float, metavar="DAYS")
    run.add_argument("--id", metavar="COL", help="the column that identifies a patient")
    run.add_argument("--exclude", metavar="A,B", help="columns to leave out")
    run.add_argument("--known", metavar="A,B", help="columns known at prediction, despite the leak guard")
    run.add_argument("--score", metavar="COL", help="the clinical score to compare with")
    run.add_argument("--methods", metavar="a,b")
    run.add_argument("--preset", choices=["quick", "full"])
    run.add_argument("--folds", type=int, metavar="N")
    design = run.add_mutually_exclusive_group()
    design.add_argument(
        "--temporal", metavar="COL", help="test on the latest quarter of patients by this date"
    )
    design.add_argument("--centre", metavar="COL", help="test on each centre in turn")
    design.add_argument("--external", type=Path, metavar="FILE", help="test on a second file")
    run.add_argument(
        "--control", action="store_true", help="validate the recommended model on shuffled outcomes too"
    )
    run.add_argument("--seed", type=int, metavar="N")
    run.add_argument("--workers", type=int, metavar="N", help="by default one for each core")

    for reads_a_file in (inspect, run):
        reads_a_file.add_argument("--sheet", help="a workbook's sheet")
        reads_a_file.add_argument("--encoding", help="a text file's code page, such as cp1250")
        reads_a_file.add_argument("--date-order", choices=["dmy", "mdy", "ymd"])
        reads_a_file.add_argument("--decimal", choices=[".", ","], metavar="MARK")
        reads_a_file.add_argument(
            "--unreadable-as-missing",
            action="store_true",
            default=None,
            help="blank cells that are no number",
        )

    papers = command("papers", "Run the papers' experiments and comparators on a study that has been run.")
    papers.add_argument("study", type=Path, metavar="DIR")
    papers.add_argument("--only", metavar="a,b", help="some of the papers, such as lung,liver")

    report = command("report", "Write the committee pack, and beside it a workbook of its tables.")
    report.add_argument("study", type=Path, metavar="DIR")
    report.add_argument("-o", "--output", type=Path, required=True, metavar="pack.html")
    report.add_argument(
        "--predictions", type=Path, metavar="FILE.zip", help="also held-out predictions and the recipe"
    )

    export = command("export", "Write a study as one archive, patient data included.")
    export.add_argument("study", type=Path, metavar="DIR")
    export.add_argument("-o", "--output", type=Path, required=True, metavar="study.zip")

    imported = command("import", "Add an exported study to the dashboard's studies.")
    imported.set_defaults(command="import_")
    imported.add_argument("file", type=Path, metavar="study.zip")
    imported.add_argument("--owner", type=str.lower, metavar="EMAIL", help="its owner on a shared server")

    predict = command("predict", "Give the risk of each patient in a file.")
    predict.add_argument("study", type=Path, metavar="DIR")
    predict.add_argument("file", type=Path, metavar="FILE")
    predict.add_argument(
        "--model", metavar="NAME", help="a method or a frozen model; by default the recommended one"
    )
    predict.add_argument("--explain", action="store_true", help="add each variable's SHAP contribution")
    predict.add_argument("--range", action="store_true", help="add each risk's range from refits")
    predict.add_argument("-o", "--output", type=Path, metavar="risks.xlsx", help="also write a workbook")

    freeze = command("freeze", "Save a validated model under a name, safe from later changes to the study.")
    freeze.add_argument("study", type=Path, metavar="DIR")
    freeze.add_argument("name", metavar="NAME")
    freeze.add_argument("--model", metavar="METHOD", help="by default the recommended one")

    recheck = command("recheck", "Try a frozen model on a newer export, without refitting it.")
    recheck.add_argument("study", type=Path, metavar="DIR")
    recheck.add_argument("file", type=Path, metavar="FILE")
    recheck.add_argument("--model", required=True, metavar="NAME", help="the frozen model")
    recheck.add_argument("--lift", metavar="A,B", help="columns whose filters only set the period")
    recheck.add_argument("--recalibrate", metavar="NAME", help="also save a recalibrated version")

    for takes_patients in (predict, recheck):
        takes_patients.add_argument(
            "--table", action="append", default=[], metavar="NAME=FILE", help="the new patients' linked table"
        )
    return root


def main(arguments: Sequence[str] | None = None) -> int:
    args = parser().parse_args(arguments)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        if args.command in (None, "open"):
            return commands.dashboard(args)
        document = getattr(commands, args.command)(args)
    except (InputError, ValidationError) as error:
        print(plainly(error), file=sys.stderr)
        return 2
    except OSError as error:
        print(f"{error.filename or 'The study'}: {error.strerror}.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        # Its type and place only, since a library's message can quote a patient's values.
        traceback.print_tb(error.__traceback__)
        print(f"Graftwise met a fault ({type(error).__name__}). Your study is safe.", file=sys.stderr)
        return 1
    # A reader such as `head` may stop early. Closing leaves nothing for Python to flush at exit.
    try:
        print(
            json.dumps(document, allow_nan=False) if args.json else getattr(text, args.command)(document),
            flush=True,
        )
    except BrokenPipeError:
        with suppress(BrokenPipeError):
            sys.stdout.close()
    return 0
