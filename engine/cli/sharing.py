"""`report`, `export` and `import`, which take a study or its results elsewhere."""

from argparse import Namespace
from pathlib import Path

from engine.cli.options import Commands, add_command
from engine.cli.outputs import check_output, write_files, writing, written_text
from engine.cli.terminal import Document
from engine.errors import InputError
from engine.store import audit
from engine.studies import Study, archive, local_account
from engine.studies.library import library


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "report",
        "Write the committee pack with a workbook of its tables, or a manuscript with its figures.",
        report,
        written_text,
    )
    parser.add_argument("study", type=Path, metavar="DIR")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="pack.html|paper.docx")
    parser.add_argument(
        "--predictions", type=Path, metavar="FILE.zip", help="also held-out predictions and the recipe"
    )

    parser = add_command(
        commands, "export", "Write a study as one archive, patient data included.", export, written_text
    )
    parser.add_argument("study", type=Path, metavar="DIR")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="study.zip")

    parser = add_command(
        commands, "import", "Add an exported study to the dashboard's studies.", import_, written_text
    )
    parser.add_argument("file", type=Path, metavar="study.zip")
    parser.add_argument("--owner", type=str.lower, metavar="EMAIL", help="its owner on a shared server")


def report(args: Namespace) -> Document:
    from engine.report import handover
    from engine.studies import evidence_of, latest_run, manuscript_of, pack_of

    check_output(args.output, (".html", ".htm", ".docx"), [args.study])
    if args.predictions:
        check_output(args.predictions, (".zip",), [args.study])
    latest = latest_run(Study(args.study))
    if not latest.validated:
        raise InputError(f"The run in {args.study} has not finished. Run it again to resume.")
    evidence = evidence_of(latest)
    if args.output.suffix.lower() == ".docx":
        paper = manuscript_of(latest, evidence)
        content, beside = paper.document, paper.figures
    else:
        pack = pack_of(latest, evidence)
        content, beside = pack.html, {"tables.xlsx": pack.workbook}
    written = {args.output.with_name(f"{args.output.stem}-{name}"): each for name, each in beside.items()}
    written[args.output] = content
    if args.predictions:
        written[args.predictions] = handover(evidence)
    return write_files(written)


def export(args: Namespace) -> Document:
    study = Study(args.study)
    check_output(args.output, (".zip",), [args.study])
    if args.output.resolve().is_relative_to(study.folder.resolve()):
        raise InputError("An archive cannot be written inside its own study. Name another place.")
    with writing(args.output) as scratch:
        archive.export_study(study, scratch)
    if study.folder.resolve().parent == library().resolve():
        audit.record(local_account(), "exported", study.id, "study.zip")
    return {"written": [str(args.output)]}


def import_(args: Namespace) -> Document:
    study = archive.import_study(args.file, args.owner)
    audit.record(local_account(), "imported", study.id, args.owner)
    return {"written": [str(study.folder)]}
