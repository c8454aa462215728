"""What the reader cannot know, as questions with an answer for the screen and for the command line."""

import shlex

from engine.recipe.sources import DateOrder
from engine.tables.table import Answer, Ask
from engine.text import quoted

ORDER_WORDS: dict[DateOrder, str] = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


def _for_column(option: str, name: str, value: str) -> str:
    return f"--{option} {shlex.quote(f'{name}={value}')}"


def blank_means_no(name: str, tick: str) -> Ask:
    no = "0" if tick == "1" else "No"
    return Ask(
        text=f"{name} holds only {quoted(tick)} and blanks. Does a blank mean no?",
        answers=(
            Answer(label="Blank means no", option=_for_column("blank", name, no), column={"blank": no}),
            Answer(
                label="Blank means not known", option=_for_column("blank", name, ""), column={"blank": ""}
            ),
        ),
    )


def codes_or_numbers(name: str) -> Ask:
    option = _for_column("type", name, "category")
    return Ask(
        text=f"Does {name} hold codes, such as diagnoses?",
        answers=(Answer(label="Read as categories", option=option, column={"type": "category"}),),
    )


def date_order(name: str, orders: list[DateOrder]) -> Ask:
    answers = (
        Answer(
            label=ORDER_WORDS[order].capitalize(),
            option=f"--date-order {order}",
            source={"date_order": order},
        )
        for order in orders
    )
    return Ask(text=f"How are the dates in {name} written?", answers=tuple(answers))


def swapped_dates(name: str) -> Ask:
    answers = (
        Answer(label=label, option=_for_column("swapped", name, word), column={"swapped": word == "yes"})
        for label, word in (("Swap them back", "yes"), ("They are right", "no"))
    )
    return Ask(text=f"Did the spreadsheet swap day and month in {name}?", answers=tuple(answers))


def row_names(first: str) -> Ask:
    return Ask(
        text=f"Each row has one cell more than the header. Is the first a row number, or is it {first}?",
        answers=(
            Answer(label="A row number", option="--row-names", source={"row_names": True}),
            Answer(label=f"It is {first}", option="--no-row-names", source={"row_names": False}),
        ),
    )


def one_row_a_record(rows: int, records: int) -> Ask:
    return Ask(
        text=f"This REDCap export has {rows:,} rows for {records:,} records. Put each record's events on one row?",
        answers=(
            Answer(
                label="One row for each record",
                option="--one-row-a-record",
                source={"one_row_a_record": True},
            ),
            Answer(label="Keep the rows", option="--no-one-row-a-record", source={"one_row_a_record": False}),
        ),
    )
