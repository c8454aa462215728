"""An additive model written down: its equation, terms, a worked example and its points chart."""

from dataclasses import dataclass, replace

from engine.additive.form import HazardsForm, LinearPredictor, Term
from engine.arrays import Floats
from engine.bedside.portable.equation import link_text, named_predictors, number, printed_form, term_text
from engine.bedside.portable.model_file import ModelFile, ModelInput
from engine.bedside.portable.points import PointsChart
from engine.exhibit import Exhibit, Rows
from engine.figures.terms import term_plots
from engine.text import counted
from engine.validation.estimates import Interval

TERMS_A_FIGURE = 12


def equation_exhibits(model: ModelFile) -> list[Exhibit]:
    form = printed_form(model)
    named = named_predictors(form)
    meanings = "; ".join(f"{symbol} is {meaning}" for symbol, (meaning, _) in named.items())
    note = f"The risk of {model.event}. {meanings}."
    exhibits = [Exhibit(f"The equation: {model.method}", note, formula=link_text(form))]
    for symbol, (_, predictor) in named.items():
        rows = [_term_row(term, model.inputs[term.column]) for term in predictor.terms]
        exhibits.append(Exhibit(f"The terms of {symbol}", _notation(predictor), rows or None))
    if isinstance(form, HazardsForm):
        exhibits.append(_baseline(model, form))
    return exhibits


def _term_row(term: Term, item: ModelInput) -> dict[str, str]:
    blank = "no risk is given" if term.missing is None else number(term.missing)
    return {"Variable": item.title, "Adds": term_text(term, item), "If not measured": blank}


def _notation(predictor: LinearPredictor) -> str:
    notes = ["x is the variable's value."]
    if any(term.transform == "asinh" for term in predictor.terms):
        notes.append("asinh(u) = ln(u + sqrt(u² + 1)), ASINH in Excel, which tames extreme values.")
    if any(len(term.levels or ()) > 2 for term in predictor.terms):
        notes.append("A category that is not listed counts as not measured.")
    if any(term.knots for term in predictor.terms):
        notes.append("(u)₊³ is u³ if u is above 0, and otherwise 0.")
    return " ".join(notes)


def _baseline(model: ModelFile, form: HazardsForm) -> Exhibit:
    columns = {f"Interval ends ({model.time_unit})": form.times}
    columns |= {f"Baseline {at}": cause.baseline for at, cause in enumerate(form.causes, 1)}
    for symbol, (_, each) in named_predictors(form).items():
        if each.by_interval:
            columns[f"Weight of {symbol}"] = each.by_interval
    rows = [
        dict(zip(columns, map(number, cells), strict=True)) for cells in zip(*columns.values(), strict=True)
    ]
    if model.knows_typical:
        example = form.cumulative_incidence(model.check_rows[:1], form.times)[0, :, 0]
        rows = [row | {"The example's risk": f"{risk:.1%}"} for row, risk in zip(rows, example, strict=True)]
    note = "The baseline hazard that accrues in each interval. Part of an interval takes that part of its hazards."
    return Exhibit("The baseline hazards", note, rows)


def worked_example(model: ModelFile) -> Exhibit:
    """A made-up patient, by the printed coefficients."""
    sums = worked_sum(model, model.check_rows[:1])
    return replace(sums, title="A worked example", note=f"A made-up patient. {sums.note}")


def worked_sum(model: ModelFile, row: Floats) -> Exhibit:
    """What each value in a table of one row adds."""
    form = printed_form(model)
    named = {symbol: each for symbol, (_, each) in named_predictors(form).items()}
    parts = {symbol: each.contributions(row)[0] for symbol, each in named.items()}

    def line(name: str, value: str, adds: dict[str, float]) -> dict[str, str]:
        cells = {f"Adds to {symbol}": f"{part:z.4f}".replace("-", "−") for symbol, part in adds.items()}
        return {"Variable": name, "Value": value} | cells

    rows = [line("Start", "", {symbol: each.intercept for symbol, each in named.items()})]
    for at, item in enumerate(model.inputs):
        rows.append(line(item.label, item.spell(row[0, at]), {symbol: parts[symbol][at] for symbol in named}))
    rows.append(line("Total", "", {symbol: each.values(row)[0] for symbol, each in named.items()}))
    note = f"By the equation, their risk of {model.event} is {form.risk(row)[0]:.1%}."
    return Exhibit("The sum, line by line", note, rows, lead=len(rows) - 1)


def term_exhibits(model: ModelFile, first: int = 0) -> list[Exhibit]:
    """Plots of the inputs from `first` on. None for a typed model, which knows no usual values."""
    if not model.knows_typical:
        return []
    columns = list(range(len(model.inputs)))[first : first + TERMS_A_FIGURE]
    note = (
        f"The odds of {model.event}, against a typical patient's, as one variable runs over its usual values. "
        "This describes the model, and not what treatment would do."
    )
    if len(columns) < len(model.inputs):
        note += f" These are variables {first + 1} to {columns[-1] + 1} of {len(model.inputs)}, by influence."
    return [Exhibit("How each variable moves the risk", note, figure=term_plots(model, columns))]


@dataclass(frozen=True)
class ValidatedChart:
    """A points chart, with its held-out AUROC, and the changes in AUROC and Brier score from the full model."""

    chart: PointsChart
    auroc: Interval
    auroc_change: Interval
    brier_change: Interval

    @property
    def cost(self) -> str:
        dropped = (
            f", and leaving out {counted(self.chart.left_out, 'variable')}," if self.chart.left_out else ""
        )
        return (
            f"Drawn again in each fold and tested on the patients held out, the chart has an AUROC of {self.auroc}. "
            f"Rounding to points{dropped} changes AUROC by {self.auroc_change:+z.3f} and the Brier score by "
            f"{self.brier_change:+z.4f}."
        )


def points_exhibits(model: ModelFile, validated: ValidatedChart) -> list[Exhibit]:
    chart = validated.chart
    rows: Rows = [
        {"Variable": "" if at else bands.item.title, "Value": label, "Points": f"{points:.0f}"}
        for bands in chart.bands
        for at, (label, points) in enumerate(zip(bands.labels, bands.points, strict=True))
    ]
    totals = [{"Total points": total, "Risk, in 100": risk} for total, risk in chart.by_total.items()]
    return [
        Exhibit("The points chart", validated.cost, rows or None, half=True),
        Exhibit("From points to risk", f"The risk of {model.event}.", totals, half=True),
    ]
