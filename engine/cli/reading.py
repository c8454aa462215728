"""`inspect`, and the options that say how a file is read."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from engine.cli.options import Commands, add_command, given
from engine.cli.terminal import Document, lines_of, table_of
from engine.recipe import Source


def register(commands: Commands) -> None:
    parser = add_command(commands, "inspect", "Show how a file is read.", inspect, inspect_text)
    parser.add_argument("file", type=Path, metavar="FILE")
    add_reading_options(parser)


def add_reading_options(parser: ArgumentParser) -> None:
    parser.add_argument("--sheet", help="a workbook's sheet")
    parser.add_argument("--encoding", help="a text file's code page, such as cp1250")
    parser.add_argument("--date-order", choices=["dmy", "mdy", "ymd"])
    parser.add_argument("--decimal", choices=[".", ","], metavar="MARK")
    parser.add_argument(
        "--unreadable-as-missing",
        action="store_true",
        default=None,
        help="blank cells that are no number",
    )


def with_reading_options(args: Namespace, source: Source) -> Source:
    options = ("sheet", "encoding", "date_order", "decimal", "unreadable_as_missing")
    return source.changed(**given(**{name: getattr(args, name) for name in options}))


def inspect(args: Namespace) -> Document:
    from engine.tables import read_table

    table = read_table(with_reading_options(args, Source(path=str(args.file))))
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


def inspect_text(document: Document) -> str:
    columns = document["columns"]
    rows = [
        [
            column["name"],
            column["type"],
            column["missing"],
            "" if column.get("mean") is None else f"{column['mean']:.6g}",
        ]
        for column in columns
    ]
    return lines_of(
        f"{document['rows']:,} rows",
        table_of(["Column", "Type", "Missing", "Mean"], rows),
        *document["receipt"],
        *(column["problem"] for column in columns if column["problem"]),
    )
