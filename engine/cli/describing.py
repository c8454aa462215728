"""`describe`: Table 1, curves and ratios from a file, with no study and no model."""

from argparse import ArgumentTypeError, Namespace
from dataclasses import replace
from math import isfinite, isnan
from pathlib import Path
from typing import TYPE_CHECKING

from engine.cli.options import Commands, add_command, given, names_in
from engine.cli.reading import add_reading_options, advising, column_and_value, with_reading_options
from engine.cli.terminal import Document, lines_of, table_of
from engine.cohort import Question, UnansweredError
from engine.errors import InputError
from engine.recipe import (
    DAYS_IN,
    IncidenceView,
    Outcome,
    RatiosView,
    Recipe,
    Source,
    TableOneView,
    read_recipe,
)

if TYPE_CHECKING:
    from engine.exhibit import Exhibit
    from engine.review import Ratio, Reviewed, TermRatios

_STATUSES = ("competing", "censored", "same_as_event")
# No chart has to tell them apart, so far fewer categories are pooled than on screen.
_MOST_GROUPS = 60


def register(commands: Commands) -> None:
    purpose = (
        "Give Table 1, survival or cumulative incidence, and odds or hazard ratios for a file or recipe."
    )
    parser = add_command(commands, "describe", purpose, describe, describe_text)
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--by", metavar="COL", help="the column that makes the groups")
    parser.add_argument("--outcome", metavar="COL")
    parser.add_argument("--event", metavar="VALUE", help="the outcome that is counted")
    parser.add_argument("--time", metavar="COL", help="the follow-up, which makes the outcome a status")
    parser.add_argument(
        "--at", type=_times, metavar="T1,T2", help="when to estimate, in the follow-up's unit"
    )
    parser.add_argument("--until", type=float, metavar="TIME", help="ignore follow-up after this time")
    parser.add_argument(
        "--unit", choices=list(DAYS_IN), help="the follow-up's; by default its header's, or days"
    )
    parser.add_argument("--competing", metavar="A,B", help="statuses that rule the event out")
    parser.add_argument("--censored", metavar="A,B", help="statuses that only mean that follow-up ended")
    parser.add_argument("--same-as-event", metavar="A,B", help="other statuses that are the event")
    parser.add_argument("--id", metavar="COL", help="the column that identifies a patient")
    parser.add_argument("--variables", metavar="A,B", help="the variables of the ratios and of Table 1")
    parser.add_argument(
        "--reference",
        action="append",
        type=column_and_value,
        metavar="COL=VALUE",
        help="a category's reference level",
    )
    parser.add_argument(
        "--per",
        action="append",
        type=column_and_value,
        metavar="COL=AMOUNT",
        help="the amount that a number's ratio is for",
    )
    add_reading_options(parser)


def _times(option: str) -> tuple[float, ...]:
    try:
        times = tuple(map(float, names_in(option) or ()))
    except ValueError:
        times = ()
    if not times or not all(isfinite(time) and time >= 0 for time in times):
        raise ArgumentTypeError("write times of 0 or more, such as 30,365")
    return times


def describe(args: Namespace) -> Document:
    from engine.cohort import assemble, with_stated_unit
    from engine.review import under_review
    from engine.tables import read_table

    folder, is_recipe = args.file.parent, args.file.suffix.lower() == ".toml"
    recipe = _amended(
        read_recipe(args.file) if is_recipe else Recipe(source=Source(path=args.file.name)), args
    )
    with advising(recipe.source, folder):
        try:
            assembly = assemble(recipe, lambda source: read_table(source, folder))
            return _described(under_review(with_stated_unit(recipe, assembly), assembly), args)
        except UnansweredError as error:
            raise InputError(" ".join([str(error), *dict.fromkeys(map(_option, error.questions))])) from None


def _amended(recipe: Recipe, args: Namespace) -> Recipe:
    """Options on the command line override the recipe's. One that could do nothing is refused."""
    from engine.review import NO_HORIZON

    outcome = recipe.outcome
    if args.outcome and (outcome is None or outcome.column != args.outcome):
        outcome = Outcome(column=args.outcome)
    for options, needed, has in (
        (("event", "time", "reference", "per"), "outcome", outcome),
        (("at", "until", "unit", *_STATUSES), "time", args.time or (outcome and outcome.time)),
        (("reference", "per"), "variables", args.variables),
    ):
        if not has and (idle := [name for name in options if getattr(args, name) is not None]):
            raise InputError(f"--{idle[0].replace('_', '-')} needs --{needed}.")
    if outcome:
        changes = given(event=args.event, time=args.time, unit=args.unit, horizon_unit=args.unit)
        changes |= given(**{role: names_in(getattr(args, role)) for role in _STATUSES})
        outcome = outcome.changed(**changes, horizon=outcome.horizon or (NO_HORIZON if args.time else None))
    source = recipe.source and with_reading_options(args, recipe.source, args.file.parent)
    return recipe.changed(outcome=outcome, source=source, **given(patient=args.id))


def _option(question: Question) -> str:
    return "Give it with --unit." if question.topic == "unit" else question.option


def _described(data: Reviewed, args: Namespace) -> Document:
    from engine.report import table_one_exhibit
    from engine.review import endpoint_of

    outcome, variables = data.recipe.outcome, names_in(args.variables) or []
    questions = [*data.questions, *(endpoint_of(data).questions if outcome else ())]
    by = args.by or (data.outcome if outcome and not outcome.time else None)
    table_one = table_one_exhibit(data, TableOneView(by=by, variables=variables))
    parts = [_curves(data, args) if outcome and outcome.time else _groups(data, args.by)]
    if outcome and variables:
        parts.append(_ratios(data, args, variables))
    blanked = data.assembly.findings.blanked if data.assembly.findings else []
    return {
        "rows": int(data.rows.sum()),
        "patients": data.count_patients(data.rows),
        **{key: value for part, _ in parts for key, value in part.items()},
        "tables": [
            {"title": table.title, "rows": table.rows, "note": table.note}
            for table in (table_one, *(table for _, tables in parts for table in tables))
        ],
        "warnings": [*data.cautions, *_assumed_unit(data)],
        "blanked": [found.model_dump() for found in blanked],
        "questions": [
            {"topic": each.topic, "text": each.text, "meanwhile": each.meanwhile, "option": _option(each)}
            for each in questions
        ],
    }


def _assumed_unit(data: Reviewed) -> list[str]:
    from engine.cohort import stated_time_unit

    outcome = data.recipe.outcome
    if outcome is None or outcome.time is None or outcome.horizon_unit or outcome.unit != "days":
        return []
    column = data.assembly.columns[data.named(outcome.time)]
    assumed = column.type == "number" and not stated_time_unit(column)
    return [f'"{column.name}" is taken to be in days. If it is not, give --unit.'] if assumed else []


def _groups(data: Reviewed, by: str | None) -> tuple[Document, list[Exhibit]]:
    """With no follow-up there is no incidence over time, and so no test of it."""
    from engine.report import grouping_by

    grouping = grouping_by(data, by and data.named(by))
    groups = [
        {"name": name, "patients": int(patients), "incidence": []}
        for name, patients in zip(grouping.names, grouping.patients_among(data.rows), strict=True)
    ]
    return {"groups": groups, "p": None}, []


def _curves(data: Reviewed, args: Namespace) -> tuple[Document, list[Exhibit]]:
    from engine.report import curve_exhibits
    from engine.review import incidence_of

    view = IncidenceView(by=args.by, until=args.until, times=args.at or ())
    found = incidence_of(data, view, most=_MOST_GROUPS)
    times, groups = found.quoted_times(view.times), []
    for name, curve in found.curves.items():
        estimates = [[None if isnan(end) else end for end in ends] for ends in curve.at(times).T.tolist()]
        incidence = [
            {"time": float(time), "value": value, "low": low, "high": high, "at_risk": int(at_risk)}
            for time, (value, low, high), at_risk in zip(
                times, estimates, curve.number_at_risk(times), strict=True
            )
        ]
        counts = {"patients": int(curve.at_risk[0]), "events": int(curve.events.sum())}
        groups.append({"name": name, **counts, "incidence": incidence})
    document = {
        "event": found.endpoint.label,
        "unit": found.endpoint.unit,
        "groups": groups,
        "test": found.test and found.test_name,
        "statistic": found.test and found.test.statistic,
        "p": found.test and found.test.p,
        "median_follow_up": found.median_follow_up,
    }
    return document, [_as_one_table(*curve_exhibits(found, args.by, view.times))]


def _ratios(data: Reviewed, args: Namespace, variables: list[str]) -> tuple[Document, list[Exhibit]]:
    from engine.report import regression_exhibits
    from engine.review import ratios_for

    choices = {"references": dict(args.reference or ()), "per": dict(args.per or ())}
    found = ratios_for(data, RatiosView(variables=variables, until=args.until, **choices))
    document = {
        "measure": found.measure.lower(),
        "ratios": list(map(_term, found.terms)),
        "imputations": found.imputations,
        "complete_rows": found.complete_rows,
        "cautions": found.cautions,
    }
    return document, [_as_one_table(*regression_exhibits(found))]


def _term(found: TermRatios) -> Document:
    def figures(ratio: Ratio | None) -> Document:
        return ratio._asdict() if ratio else dict.fromkeys(("value", "low", "high", "p"))

    term = found.term
    named = term.level is not None and term.variable.kind == "category"
    return {
        "term": f"{term.variable.name}: {term.level} against {term.reference}"
        if named
        else term.variable.name,
        "variable": term.variable.name,
        "level": term.level,
        "reference": term.reference,
        "per": term.per,
        **figures(found.adjusted),
        "crude": figures(found.crude),
        "complete_case": figures(found.complete_case),
        "proportional_p": found.proportional_p,
    }


def _as_one_table(chart: Exhibit, table: Exhibit) -> Exhibit:
    return replace(table, note=f"{table.note} {chart.note}")


def describe_text(document: Document) -> str:
    lines = [f"{document['rows']:,} rows, {document['patients']:,} patients"]
    for table in (table for table in document["tables"] if table["rows"]):
        cells = [list(row.values()) for row in table["rows"]]
        lines += ["", table["title"], table_of(list(table["rows"][0]), cells), table["note"]]
    doubts = [
        *document["warnings"],
        *(
            f"{each['column']}: {each['count']:,} left blank. {each['reason']}"
            for each in document["blanked"]
        ),
        *(f"{each['text']} {each['meanwhile']} {each['option']}" for each in document["questions"]),
    ]
    return lines_of(*lines, *(["", *doubts] if doubts else []))
