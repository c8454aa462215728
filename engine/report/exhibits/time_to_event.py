"""Exhibits for an outcome with follow-up time."""

from engine.exhibit import Exhibit
from engine.figures.performance import forest
from engine.figures.survival import kaplan_meier
from engine.report.evidence import Evidence
from engine.validation.comparison import ValidationResult
from engine.validation.survival import MARKED, Cox, cox, survival_by_risk

_MOST_VARIABLES = 8
_EVENTS_A_VARIABLE = 10


def p_value(p: float | None) -> str:
    return "" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def survival(evidence: Evidence, model: ValidationResult) -> list[Exhibit]:
    outcome = evidence.recipe.outcome
    if outcome is None or outcome.horizon_time is None:
        return []
    curves = survival_by_risk(model.held_out, evidence.cohort, outcome.horizon_time)
    competing = " A competing event is taken as the end of follow-up." if outcome.competing else ""
    test = f" Log-rank p: {p_value(curves.log_rank_p)}." if curves.log_rank_p is not None else ""
    note = f"Kaplan-Meier curves with 95% bands, by thirds of held-out risk.{test}{competing}"
    at_risk = [
        {f"At risk, by {outcome.unit}": name}
        | {
            f"{time:.4g}": evidence.count(int(n))
            for time, n in zip(curves.times[MARKED], counts[MARKED], strict=True)
        }
        for name, counts in curves.at_risk.items()
    ]
    return [
        Exhibit("Time to the event, by predicted risk", note, figure=kaplan_meier(curves, outcome.unit)),
        Exhibit("Numbers at risk", rows=at_risk),
        *_hazards(evidence, model, outcome.horizon_time),
    ]


def _hazards(evidence: Evidence, model: ValidationResult, horizon: float) -> list[Exhibit]:
    most = min(_MOST_VARIABLES, max(2, evidence.metadata.events // _EVENTS_A_VARIABLE))
    found = cox(
        evidence.cohort, horizon, [evidence.metadata.names.index(name) for name in model.variables[:most]]
    )
    if not isinstance(found, Cox):
        return [
            Exhibit("Hazard ratios", "No Cox model can be fitted.", [{"Why": reason} for reason in found])
        ]
    rows = [
        {"Term": term, "Hazard ratio (95% interval)": str(ratio), "p": p_value(p)}
        | {"Steady over time": f"{'Doubtful' if steady < 0.05 else 'No sign against'} (p {p_value(steady)})"}
        for term, ratio, p, steady in zip(
            found.terms, found.hazard_ratios, found.p, found.proportional_p, strict=True
        )
    ]
    whole = (
        f"{found.patients:,} patients and {evidence.count(found.events)} events. Concordance "
        f"{found.concordance:.2f}; likelihood-ratio "
        f"p {p_value(found.likelihood_ratio_p)}; Wald p {p_value(found.wald_p)}. The variables were "
        "chosen on these same patients, "
        "so these figures describe and do not validate."
    )
    unused = "".join(f" Not used: {reason}" for reason in found.unusable)
    plot = forest(found.terms, found.hazard_ratios, "Hazard ratio, with 95% interval", 1, log=True)
    return [
        Exhibit(
            "Hazard ratios of the model's main variables",
            "From a Cox model. Right of 1 means a higher hazard.",
            figure=plot,
        ),
        Exhibit("The Cox model", whole + unused, rows),
    ]
