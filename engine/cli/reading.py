"""`inspect`, and the options that say how a file is read."""

import re
import shlex
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from engine.cli.options import Commands, add_command, given, names_in
from engine.cli.terminal import Document, lines_of, table_of
from engine.errors import InputError
from engine.recipe import ColumnSpec, Filter, Source, read_recipe

if TYPE_CHECKING:
    from engine.tables import Table

_FILE_OPTIONS = (
    "sheet",
    "encoding",
    "header_row",
    "date_order",
    "decimal",
    "unreadable_as_missing",
    "row_names",
    "one_row_a_record",
    "keep_rows",
)
_COLUMN_OPTIONS = {
    "type": ("COL=TYPE", "number, category, date, identifier or text"),
    "missing": ("COL=VALUE", "a code or word that means no value"),
    "real": ("COL=VALUE", "a proposed missing code that is a real value"),
    "blank": ("COL=VALUE", "what an empty cell means, such as No"),
    "swapped": ("COL=yes|no", "whether a spreadsheet swapped day and month"),
}


def register(commands: Commands) -> None:
    purpose = "Show how a file, or each file of a TOML recipe, is read."
    parser = add_command(commands, "inspect", purpose, inspect, inspect_text)
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--names", action="store_true", help="only list the columns, however large the file")
    add_reading_options(parser)


def add_reading_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("how the file is read")
    group.add_argument("--sheet", help="a workbook's sheet")
    group.add_argument("--encoding", help="the text's code page, such as cp1250")
    group.add_argument("--header-row", type=int, metavar="N", help="the row that holds the column names")
    group.add_argument("--date-order", choices=["dmy", "mdy", "ymd"])
    group.add_argument("--decimal", choices=[".", ","], metavar="MARK")
    group.add_argument(
        "--unreadable-as-missing", action="store_true", default=None, help="blank cells that are no number"
    )
    group.add_argument("--row-names", action=BooleanOptionalAction, help="rows start with a name, as R's do")
    group.add_argument(
        "--one-row-a-record", action=BooleanOptionalAction, help="put a REDCap record's events on one row"
    )
    group.add_argument("--keep-columns", metavar="A,B", help="read only these columns")
    group.add_argument(
        "--keep-rows",
        action="append",
        type=_rule,
        metavar="RULE",
        help="read only rows with COL>=X, COL<=X, COL=A,B, or any value in COL",
    )
    for name, (metavar, purpose) in _COLUMN_OPTIONS.items():
        group.add_argument(f"--{name}", action="append", type=column_and_value, metavar=metavar, help=purpose)


def column_and_value(option: str) -> tuple[str, str]:
    column, equals, value = option.rpartition("=")
    if not equals:
        raise ArgumentTypeError("write the column's name, then =, then the value")
    return column.strip(), value.strip()


def _rule(option: str) -> Filter:
    column, *condition = (part.strip() for part in re.split("([<>]?=)", option, maxsplit=1))
    if not condition:
        return Filter(column=column)
    sign, value = condition
    if not value:
        raise ArgumentTypeError(f"write a value after {sign}")
    if sign == "=":
        return Filter(column=column, values=tuple(names_in(value) or ()))
    return Filter(column=column, low=value) if sign == ">=" else Filter(column=column, high=value)


def with_reading_options(args: Namespace, source: Source, folder: Path = Path()) -> Source:
    """`folder` is where the source's path starts from."""
    settings = {name: getattr(args, name) for name in _FILE_OPTIONS}
    source = source.changed(**given(**settings, keep_columns=names_in(args.keep_columns)))
    corrections = [(name, *pair) for name in _COLUMN_OPTIONS for pair in getattr(args, name) or ()]
    if not corrections:
        return source
    from engine.tables import column_names, find, read_table

    # A correction to a misspelt column would do nothing, and say nothing.
    names = column_names(source, folder) if source.picks else list(read_table(source, folder).columns)
    columns = dict(source.columns)
    for setting, column, value in corrections:
        name = find(column, names, f"the column of --{setting}")
        spec = columns.get(name, ColumnSpec())
        earlier = getattr(spec, setting)
        columns[name] = spec.changed(**{setting: (*earlier, value) if isinstance(earlier, tuple) else value})
    return source.changed(columns=columns)


@contextmanager
def advising(source: Source | None, folder: Path) -> Iterator[None]:
    """Adds to a refusal whatever in the reading of the file may lie behind it, and the option for that."""
    try:
        yield
    except InputError as error:
        from engine.tables import read_table

        if source is None or str(error).startswith(f"{Path(source.path).name}: "):
            raise
        raise InputError("\n".join([str(error), *_advice(read_table(source, folder), str(error))])) from None


def _advice(table: Table, refusal: str) -> Iterator[str]:
    from engine.tables import level_key

    absent = {level_key(name) for name in re.findall('no column "([^"]*)"', refusal)}
    yield from (note.sentence for note in table.receipt if absent and note.kind in ("sheet", "encoding"))
    for sheet, names in table.other_sheets.items():
        for name in (name for name in names if level_key(name) in absent):
            yield f'The sheet "{sheet}" has "{name}". Read it with --sheet {shlex.quote(sheet)}.'
    for name, column in table.columns.items():
        if column.ask and (name in refusal or any(answer.source for answer in column.ask.answers)):
            yield column.ask.with_options
        elif (
            column.problem
            and column.problem in refusal
            and len(words := set(column.unreadable.values())) == 1
        ):
            yield f"To mark it: --missing {shlex.quote(f'{name}={words.pop()}')}"


def inspect(args: Namespace) -> Document:
    from engine.tables import column_names, read_table

    is_recipe, folder = args.file.suffix.lower() == ".toml", args.file.parent
    sources = read_recipe(args.file).sources if is_recipe else [Source(path=args.file.name)]
    if not sources:
        raise InputError(f"{args.file.name} names no file. Give it a [source] with a path.")
    main, *others = with_reading_options(args, sources[0], folder), *sources[1:]
    if args.names:
        return {"names": column_names(main, folder)}
    first, *linked = ({"file": each.path, **_described(read_table(each, folder))} for each in (main, *others))
    return first | {"other_files": linked}


def _described(table: Table) -> Document:
    columns = []
    for name, column in table.columns.items():
        described = column.model_dump(
            include={"name", "type", "missing", "label", "problem", "proposed_missing"}
        )
        described["question"] = column.ask and column.ask.with_options
        if column.type == "number":
            described["mean"] = float(table.frame[name].mean()) if column.missing < len(table.frame) else None
        columns.append(described)
    return {
        "rows": len(table.frame),
        "columns": columns,
        "receipt": [note.sentence for note in table.receipt],
        "other_sheets": list(table.other_sheets),
    }


def inspect_text(document: Document) -> str:
    if "names" in document:
        return "\n".join(document["names"])
    files = [document, *document["other_files"]]
    return "\n\n".join(
        f"{file['file']}: {_file_text(file)}" if files[1:] else _file_text(file) for file in files
    )


def _file_text(document: Document) -> str:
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
        *(f"Another sheet: --sheet {shlex.quote(sheet)}" for sheet in document["other_sheets"]),
        *(column[part] for column in columns for part in ("problem", "question") if column[part]),
        *(_proposal(column["name"], code) for column in columns for code in column["proposed_missing"]),
    )


def _proposal(name: str, code: str) -> str:
    pair = shlex.quote(f"{name}={code}")
    return (
        f"{name}: {code} may be a code for a missing value. If so, --missing {pair}; if not, --real {pair}."
    )
