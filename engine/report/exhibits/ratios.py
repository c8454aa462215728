"""Exhibits of crude and adjusted odds or hazard ratios."""

from engine.exhibit import Exhibit
from engine.figures.ratios import ratio_forest
from engine.recipe.analyses import RatiosView
from engine.report.exhibits.describing import scope_note
from engine.report.small_cells import HIDDEN, without_small_counts
from engine.review.analyses import ratios_for
from engine.review.ratios import Ratio, Ratios
from engine.review.reviewed import Reviewed
from engine.review.terms import Term
from engine.text import amount, counted, number, p_value

DESCRIBES = "These ratios describe associations in these patients, and do not show what causes the outcome."


def ratio_exhibits(data: Reviewed, view: RatiosView, smallest: int = 0) -> list[Exhibit]:
    found = ratios_for(data, view)
    cut = (
        f"Up to {amount(view.until, found.endpoint.unit)}."
        if view.until and found.endpoint.time is not None
        else ""
    )
    return regression_exhibits(found, smallest, " ".join(filter(None, [scope_note(data), cut, DESCRIBES])))


def regression_exhibits(found: Ratios, smallest: int = 0, caveat: str = DESCRIBES) -> list[Exhibit]:
    """The forest plot and its table. With `smallest`, rare levels stay in the model and are not shown."""
    title = f"{found.measure}s for {found.endpoint.label}"
    terms = [each for each in found.terms if min(each.own.patients, each.reference.patients) >= smallest]
    if not terms:
        return [Exhibit(title, "Too few patients to show.")]
    adjusted = len({each.term.variable.name for each in found.terms}) > 1
    rows, tallies = [], _tallies(found, smallest)
    for each in terms:
        main = each.adjusted if adjusted else each.crude
        row = {"Term": each.term.label, "Events / n": tallies[each.term], "Crude": spelt_ratio(each.crude)}
        if adjusted:
            row["Adjusted"] = spelt_ratio(each.adjusted)
        row["p"] = p_value(main and main.p)
        if found.imputations:
            row |= (
                {"Complete cases": spelt_ratio(each.complete_case)}
                if adjusted
                else {"Imputed": spelt_ratio(each.adjusted)}
            )
        if found.endpoint.time is not None:
            row["Proportional hazards p"] = p_value(each.proportional_p)
        rows.append(row)
    method = [*_method(found), *found.endpoint.notes]
    if len(terms) < len(found.terms):
        method.append("Values held by very few patients are not shown.")
    higher = "higher odds" if found.endpoint.time is None else "a higher hazard"
    reading = " ".join([f"Right of 1 means {higher}.", caveat, *found.cautions])
    figures = [row["Adjusted" if adjusted else "Crude"] for row in rows]
    return [
        Exhibit(title, reading, figure=ratio_forest(terms, found.measure, adjusted, figures), half=False),
        Exhibit(f"{title}, with 95% intervals", without_small_counts(" ".join(method), smallest), rows),
    ]


def spelt_ratio(ratio: Ratio | None) -> str:
    """With a third decimal where two would hide on which side of 1 a limit lies."""
    if ratio is None:
        return "no estimate"
    digits = 3 if any(abs(limit - 1) < 0.005 for limit in (ratio.low, ratio.high)) else 2
    value, low, high = (
        f"{each:.{digits}f}" if 0.1 <= each < 10 else number(each, 3 if each >= 10 else 2)
        for each in ratio[:3]
    )
    low, high = "<0.001" if ratio.low < 0.001 else low, ">1000" if ratio.high > 1000 else high
    return f"{value} ({low} to {high})"


def _tallies(found: Ratios, smallest: int) -> dict[Term, str]:
    """One small cell hides all of its variable's counts, since the rest and the total would give it away."""
    small = {
        each.term.variable.name
        for each in found.terms
        for side in (each.own, each.reference)
        if 0 < side.events < smallest or 0 < side.rows - side.events < smallest
    }
    return {
        each.term: HIDDEN if each.term.variable.name in small else f"{each.own.events:,} / {each.own.rows:,}"
        for each in found.terms
    }


def _method(found: Ratios) -> list[str]:
    endpoint = found.endpoint
    size = counted(len(endpoint.rows), "row" if found.clustered else "patient")
    model = "Logistic regression" if endpoint.time is None else "Cox regression (Efron's ties)"
    concordance = f"; concordance {found.concordance:.2f}" if found.concordance else ""
    sentences = [f"{model} on {size} with {counted(int(endpoint.event.sum()), 'event')}{concordance}."]
    if (endpoint.cause > 1).any():
        sentences.append("Hazards are cause-specific: among those who have had no event of any kind.")
    if found.clustered:
        sentences.append("Standard errors are robust, since some patients have several rows.")
    if found.imputations:
        gappy = counted(len(endpoint.rows) - found.complete_rows, "row")
        sentences.append(
            f"A value is missing in {gappy}. Adjusted ratios pool {found.imputations} imputations by Rubin's "
            "rules, assuming values are missing at random. Crude ratios use the rows with "
            "a value."
        )
    return sentences
