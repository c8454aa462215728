"""Values that are never modelled: impossible ones, and likely missing codes that nobody has confirmed."""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from engine.arrays import Floats, Mask
from engine.cohort.assembly.linking import Assembly, Findings
from engine.cohort.measurements import recognise
from engine.cohort.metadata import Blanked, Variable
from engine.cohort.questions import Path, Question, adding, setting
from engine.cohort.units import units_of
from engine.tables import Column, Table
from engine.tables.picking import is_among
from engine.text import counted, listed, number, words

# More impossible values than this share may mean another unit or scale, so the user is asked.
_MANY = 0.02
_OTHER_SCALE = re.compile(r"\b(log\w*|ln|z|delta|change|diff\w*|cent(red|ered)|percent\w*)\b")
_SHORT_AGE = re.compile(r"\b(months?|weeks?|days?)\b")


def without_codes(table: Table, source: Path, findings: Findings) -> tuple[Table, dict[str, tuple[str, ...]]]:
    """The table with its proposed missing codes blanked, and those codes by column.

    A word such as "Unknown" stays a category meanwhile.
    """
    frame, by_word = table.frame.copy(deep=False), defaultdict(list)
    blanked: dict[str, tuple[str, ...]] = {}
    for name, column in table.columns.items():
        for code in column.proposed_missing:
            if column.type != "number":
                by_word[code].append(name)
                continue
            coded = is_among(frame[name], (code,))
            # Where -1 and 1 are the only values, they are no and yes.
            if not coded.any() or frame[name][~coded].nunique() < 2:
                continue
            frame[name] = frame[name].mask(coded)
            blanked[name] = (*blanked.get(name, ()), code)
            text = f'Is {code} a real value of "{name}"? It is in {counted(coded.sum(), "row")}.'
            findings.questions.append(_code_question(text, source, [name], code, blank=True))
            reason = f"{code} looks like a code for a missing value."
            findings.blanked.append(Blanked(column=name, count=coded.sum(), reason=reason))
    findings.questions += [_word_question(source, names, word) for word, names in by_word.items()]
    return replace(table, frame=frame), blanked


def without_outcome_words(assembly: Assembly, outcome: str) -> Assembly:
    """The assembly with words such as "NA" blanked in the outcome, where they would be a class."""
    column = assembly.columns[outcome]
    if not assembly.findings or column.type != "category" or not column.proposed_missing:
        return assembly
    questions = []
    for asked in assembly.findings.questions:
        if asked.topic != "word" or outcome not in asked.columns:
            questions.append(asked)
            continue
        change = next(iter(asked.answers.values()))[0]
        source, word = change.path[:-3], change.value
        text = f'Is "{word}" a real outcome in "{outcome}"?'
        questions.append(_code_question(text, source, [outcome], word, blank=True))
        if others := [name for name in asked.columns if name != outcome]:
            questions.append(_word_question(source, others, word))
    levels = assembly.frame[outcome].cat
    values = levels.remove_categories(levels.categories.intersection(column.proposed_missing))
    findings = replace(assembly.findings, questions=questions)
    return replace(assembly, frame=assembly.frame.assign(**{outcome: values}), findings=findings)


def _word_question(source: Path, names: list[str], word: str) -> Question:
    return _code_question(
        f'Is "{word}" a real answer in {listed(names, 3)}?', source, names, word, blank=False
    )


def _code_question(text: str, source: Path, names: list[str], code: str, blank: bool) -> Question:
    return Question(
        topic="value" if blank else "word",
        columns=names,
        text=text,
        meanwhile="Until then it is treated as missing."
        if blank
        else "Until then it is a category of its own.",
        answers={
            label: [adding(*source, "columns", name, field, item=code) for name in names]
            for label, field in (("It means missing", "missing"), ("It is real", "real"))
        },
        option=f"Say so with --missing or --real {shlex.quote(f'{names[0]}={code}')}.",
    )


def possible_range(column: Column, values: Floats) -> tuple[float, float] | None:
    """What a recognised measurement can be, in the column's own unit where that is plain."""
    measurement = recognise(column.name) or recognise(column.label)
    spelt = words(f"{column.name} {column.label} {column.unit or ''}")
    # On a graded scale, -1 stands for a negative test.
    if measurement is None or column.graded or _OTHER_SCALE.search(spelt):
        return None
    if (measurement.name == "Age" and _SHORT_AGE.search(spelt)) or not (
        limits := measurement.limits_for(values)
    ):
        return None
    median = float(np.nanmedian(values))
    typical = Variable(
        name=column.name, label=column.label, unit=column.unit, kind="number", usual=[median] * 3
    )
    if known := units_of(typical):
        quantity, unit = known
        return limits[0], min(limits[1], quantity.convert(float(quantity.most), quantity.units[0], unit))
    return limits


def impossible(column: Column, values: pd.Series, real: Collection[str], findings: Findings) -> Mask:
    """Which values no patient can have, other than those that the user has called `real`."""
    numbers = values.to_numpy()
    if (limits := possible_range(column, numbers)) is None:
        return np.zeros(len(values), bool)
    (low, high), name = limits, column.name
    wrong = (numbers < low) | (numbers > high)
    if real and wrong.any():
        wrong &= ~is_among(values, tuple(real))
    if count := int(wrong.sum()):
        beyond = f"below {number(low)}" + (f" or above {number(high)}" if np.isfinite(high) else "")
        findings.blanked.append(Blanked(column=name, count=count, reason=f"A value {beyond} is impossible."))
        if count > max(2, _MANY * values.count()):
            limit = {"low": low, "high": high if np.isfinite(high) else None}
            question = Question(
                topic="value",
                columns=[name],
                text=f'"{name}" has {count:,} values {beyond}. Are they errors, or real values in another unit?',
                meanwhile="Until then they are treated as missing.",
                answers={
                    "They are errors": [setting("plausible", name, to=limit)],
                    "They are real": [setting("plausible", name, to={})],
                },
                option="In a recipe, give the column a plausible range.",
            )
            findings.questions.append(question)
    return wrong
