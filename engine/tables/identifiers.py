"""Recognises columns that say who a row is about, which must stay out of every model."""

import re

import numpy as np
import pandas as pd

from engine.tables.grid import Cells, matches

_PERSON = "pt|pat|patient|subj|subject|person|participant|recipient|donor"
_RECORD = "record|rec|case|study|row|serial|sample|specimen|encounter|accession|account|chart|registry"
# Matched against the header's words, in lower case with one space between them.
_NAME = re.compile(
    rf"""(.*\ )?(id|identifier|mrn|uuid|guid|ssn)(\ (code|no|nr|num|number|\d+))?
    | (id|mrn)\ .*
    | (.*\ )?({_PERSON}|{_RECORD}|usubj|stay|icustay|unitstay|hadm|visit|tx)id
    | ({_PERSON})\ ?(code|key|name|initials|ref)
    | ({_PERSON}|(medical\ )?({_RECORD})|nhs|chi|hospital|hosp|social\ security)\ ?(no|nr|num|number)
    | (({_PERSON})\ )?(first|last|full|family|given|sur|fore)\ ?name
    | row\ ?names?|unnamed\ 0|patientunitstayid""",
    re.VERBOSE,
)
# These also head yes/no columns and measurements, so the values must agree.
_LOOSE_NAME = re.compile(r"patient|subject|participant|person|record|case|name|pid|uid|eid|nhs|obs|no|nr")
# Heads a classification, whose codes may all start alike, as a cardiac unit's do with I.
_CLASSIFICATION = re.compile(r"\b(diagnos[ie]s|diag|dx|icd|drg|procedure|opcs|cpt|atc|snomed)(?![a-z])")
_ENOUGH_TO_JUDGE = 20


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-zD]|MRN)", " ", name).replace("#", " no")
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def named_as_identifier(name: str, texts: pd.Series) -> bool:
    words = _words(name)
    certain = _NAME.fullmatch(words)
    if not certain and not _LOOSE_NAME.fullmatch(words):
        return False
    measured = matches(texts, r"-?\d{1,3}[.,]\d*[1-9]\d*").any()
    two_valued = matches(texts, r"[01]|yes|no|y|n|true|false|case|control").all() and len(texts) > 1
    return not measured and bool(certain or not two_valued)


def rounded_by_shape(texts: pd.Series) -> bool:
    """A spreadsheet saves a number of twelve digits or more as six digits and an exponent."""
    return bool(matches(texts, r"[1-9][.,]\d{4,5}(?-i:E)\+1[1-9]").mean() > 0.5)


def are_rounded(ids: pd.Series) -> bool:
    """Some have an exponent, or all end in the zeros that follow a spreadsheet's fifteen digits."""
    if matches(ids, r"\d([.,]\d+)?e\+\d\d").any():
        return True
    return len(ids) > 3 and bool(matches(ids, r"\d{15}0+").all())


def numbers_identify(cells: Cells, values: np.ndarray, first: bool, unnamed: bool) -> bool:
    """A running counter, or unique codes too long or too padded to be measurements."""
    if not np.all(values % 1 == 0):
        return False
    unique = len(values) == len(cells.codes)
    if first and unnamed and unique:
        return True
    if len(values) < _ENOUGH_TO_JUDGE // 2:
        return False
    steps = np.diff(values[cells.codes])
    counts_from_start = values.min() in (0, 1) and np.ptp(values) == len(values) - 1
    if unique and np.all(steps == 1) and (first or counts_from_start):
        return True
    if len(values) < _ENOUGH_TO_JUDGE:
        return False
    # In a long table each patient's number repeats.
    if first and np.all(steps >= 0) and (unique or counts_from_start):
        return True
    widths = cells.texts.str.len()
    padded = widths.min() >= 4 and cells.texts.str.startswith("0").any()
    long = values.min() >= 1e6 and np.any(values % 10)
    return bool(
        unique and (np.ptp(values) == len(values) - 1 or (widths.nunique() == 1 and (padded or long)))
    )


def codes_identify(name: str, texts: pd.Series, filled: int) -> bool:
    """Codes such as TX-0042: nearly all different, or very many with one prefix."""
    if len(texts) < _ENOUGH_TO_JUDGE // 2 or matches(texts, r"\S*\d\S*|[a-z]+ \d+").mean() < 0.9:
        return False
    one_prefix = texts.str.replace(r"\d", "", regex=True).nunique() == 1
    numerous = len(texts) > 100 or 3 * len(texts) >= filled
    return len(texts) >= 0.9 * filled or (
        one_prefix and numerous and not _CLASSIFICATION.search(_words(name))
    )
