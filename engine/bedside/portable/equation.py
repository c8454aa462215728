"""A model's equation in words and numbers, rounded no further than its risks allow."""

from typing import Any

import numpy as np

from engine.additive.form import AdditiveForm, CalibrationStep, HazardsForm, LinearPredictor, Term
from engine.bedside.portable.model_file import ModelFile, ModelInput, significant

# A fifth of half the last digit shown.
_NEGLIGIBLE = 1e-4
_FUNCTIONS = {"asinh": "asinh", "log": "ln", "log10": "log10", "log2": "log2", "sqrt": "sqrt"}


def printed_form(model: ModelFile) -> AdditiveForm:
    """With the fewest significant digits, from four, that leave the check cases' risks as they are shown.

    A model that was typed in keeps seven, so that it can be compared with its source.
    """
    rows = model.check_rows
    exact = model.form.risk(rows)
    for digits in range(4 if model.knows_typical else 7, 12):
        form = type(model.form).model_validate(_rounded(model.form.model_dump(), digits))
        risks = form.risk(rows)
        if np.abs(risks - exact).max() < _NEGLIGIBLE and np.array_equal(risks.round(3), exact.round(3)):
            return form
    return model.form


def _rounded(data: Any, digits: int) -> Any:
    if isinstance(data, dict):
        return {
            key: part if key in ("times", "horizon") else _rounded(part, digits) for key, part in data.items()
        }
    if isinstance(data, tuple):
        return [_rounded(part, digits) for part in data]
    return significant(data, digits) if isinstance(data, float) else data


def number(value: float) -> str:
    return np.format_float_positional(value + 0.0, 12, fractional=False, trim="-").replace("-", "−")


def _plus(value: float) -> str:
    return f"{'−' if value < 0 else '+'} {number(abs(value))}"


def term_text(term: Term, item: ModelInput) -> str:
    """What the term adds, with x for the input's value."""
    if term.levels is not None:
        return "; ".join(
            f"{level}: {number(term.levels.get(code, 0))}" for code, level in enumerate(item.levels)
        )
    z = _transformed(term)
    if not term.knots:
        return f"{number(term.slope)} × {z}" if term.slope else "0"
    cubes = (
        f"{_plus(cubic)} × ({f'z {_plus(-knot)}' if knot else 'z'})₊³"
        for knot, cubic in zip(term.knots, term.cubics, strict=True)
    )
    return f"{number(term.slope)} × z {' '.join(cubes)}, where z = {z}"


def _transformed(term: Term) -> str:
    if term.transform in ("over", "from"):
        return f"(1 if x {'>' if term.transform == 'over' else '≥'} {number(term.centre)}, else 0)"
    inner = f"x {_plus(-term.centre)}" if term.centre else "x"
    if term.scale != 1:
        inner = f"{f'({inner})' if term.centre else inner} / {number(term.scale)}"
    if term.transform in _FUNCTIONS:
        return f"{_FUNCTIONS[term.transform]}({inner})"
    return f"{inner if inner == 'x' else f'({inner})'}{'²' if term.transform == 'square' else ''}"


def named_predictors(form: AdditiveForm) -> dict[str, tuple[str, LinearPredictor]]:
    """Each sum of terms by its symbol, with what it is."""
    if not isinstance(form, HazardsForm):
        return {"L": ("the log odds", form.predictor)}
    named = {}
    for at, cause in enumerate(form.causes, 1):
        for letter, each in zip("LMNPQRSTUV", cause.predictors, strict=False):
            changing = ", in the part that changes with time" if each.by_interval else ""
            named[f"{letter}{at}"] = (f"the log hazard ratio of {cause.name}{changing}", each)
    return named


def link_text(form: AdditiveForm) -> str:
    """From the sums of terms to the risk."""
    named = named_predictors(form)
    lines = [
        f"{symbol} = {number(each.intercept)} + the sum of its terms" for symbol, (_, each) in named.items()
    ]
    if not isinstance(form, HazardsForm):
        return "\n".join([*lines, "risk = 1 / (1 + exp(−L))", *map(_step_text, form.calibrations)])
    if len(named) == 1 and not form.predictors[0].by_interval:
        return "\n".join([*lines, f"risk = 1 − {number(significant(baseline_survival(form), 6))} ^ exp(L1)"])
    alone = len(form.causes) == 1
    start = "For" if alone else "Start with S = 1 and risk = 0. Then for"
    lines.append(f"{start} each interval, up to the time wanted:")
    for at in range(1, len(form.causes) + 1):
        own = {symbol: each for symbol, (_, each) in named.items() if symbol[1:] == str(at)}
        parts = (
            f"weight of {symbol} × {symbol}" if each.by_interval else symbol for symbol, each in own.items()
        )
        lines.append(f"  h{at} = baseline {at} × exp({' + '.join(parts)})")
    if alone:
        return "\n".join([*lines, "risk = 1 − exp(−the sum of h1 over those intervals)"])
    total = " + ".join(f"h{at}" for at in range(1, len(form.causes) + 1))
    return "\n".join(
        [*lines, f"  H = {total}", "  add S × (1 − exp(−H)) × h1 / H to the risk, then multiply S by exp(−H)"]
    )


def baseline_survival(form: HazardsForm) -> float:
    """At the horizon, of the event alone."""
    hazard = np.interp(form.horizon, [0, *form.times], np.cumsum([0, *form.causes[0].baseline]))
    return float(np.exp(-hazard))


def _step_text(step: CalibrationStep) -> str:
    ratio = f"(risk + {number(step.softening)}) / (1 − risk + {number(step.softening)})"
    risk = f"1 / (1 + exp(−({number(step.offset)} + {number(step.slope)} × ln({ratio}))))"
    floored = f"{number(step.floor)} + {number(1 - 2 * step.floor)} × {risk}" if step.floor else risk
    return f"then, calibrated: risk = {floored}"
