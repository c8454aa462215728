"""Exhibits of observed against expected events, by centre or period."""

import numpy as np
import pandas as pd

from engine.arrays import Codes
from engine.exhibit import Exhibit
from engine.figures.audit import cusum_chart, funnel_plot
from engine.recipe.analyses import AuditView
from engine.report.evidence import Evidence
from engine.report.pooling import spaced
from engine.report.small_cells import HIDDEN, hidden, without_small_counts
from engine.text import listed
from engine.validation.audit import Audit, Funnel, Monitoring

_VERDICTS = {
    2: "More: outside 99.8%",
    1: "More: outside 95%",
    0: "As expected",
    -1: "Fewer: outside 95%",
    -2: "Fewer: outside 99.8%",
}
_MOST_POINTS = 1000


def audit_exhibits(evidence: Evidence, spec: AuditView) -> list[Exhibit]:
    """The funnel plot, the CUSUM and the funnel's table, from the recommended model's held-out risks."""
    if evidence.recipe.outcome is None:
        return []
    audit = Audit(evidence.cohort, evidence.recipe.outcome, evidence.focus, spec.by, spec.order)
    charts, tables, basis = [], [], _basis(evidence, audit)
    if spec.by:
        chart, table = _funnel(audit.funnel(), evidence.metadata.label_of(spec.by), basis, evidence.smallest)
        charts, tables, basis = [chart], [table], []
    if spec.order:
        charts.append(_cusum(audit.monitoring(spec.group), spec.group, basis, evidence.smallest))
    return [*charts, *tables]


def _basis(evidence: Evidence, audit: Audit) -> list[str]:
    sentences = [
        f"The event is {evidence.metadata.event_label}. Expected events add up the held-out risks of "
        f"{evidence.focus.method.label}."
    ]
    if audit.removed:
        sentences.append(
            f"The model uses {listed(audit.removed, 4)}, whose part is taken out so as to hide nothing."
        )
    if evidence.metadata.unknown:
        sentences.append("A patient whose follow-up ended early adds only the risk for the time followed.")
    if evidence.provisional:
        sentences.append("The model's variables are not yet confirmed as known in time.")
    return [*sentences, "A signal is a reason to look: case mix that the model does not know can cause one."]


def _funnel(funnel: Funnel, grouping: str, basis: list[str], smallest: int) -> tuple[Exhibit, Exhibit]:
    listable, outside = funnel.patients >= smallest, funnel.outside
    veiled = hidden(funnel.observed, smallest) | hidden(funnel.patients - funnel.observed, smallest)
    rows = [
        {
            grouping: name,
            "Patients": f"{funnel.patients[at]:,}",
            "Observed": HIDDEN if veiled[at] else f"{funnel.observed[at]:,}",
            "Expected": f"{funnel.expected[at]:,.1f}",
            "Observed / expected": HIDDEN if veiled[at] else f"{funnel.ratios[at]:.2f}",
            "Events against the limits": _VERDICTS[outside[at]],
        }
        for at, name in enumerate(funnel.names)
        if listable[at]
    ]
    order = np.argsort(-np.abs(outside[listable]), kind="stable")
    far = [name for at, name in enumerate(funnel.names) if abs(outside[at]) == 2 and listable[at]]
    finding = [
        f"Outside the 99.8% limits: {listed(far, 5)}." if far else "None is outside the 99.8% limits.",
        f"Outside the 95% limits: {np.count_nonzero(outside)} of {len(outside)}, where chance puts 1 in 20.",
    ]
    if (veiled | ~listable).any():
        finding.append("Groups with very few patients or events are not drawn.")
    overall = f"Over all groups, observed / expected is {funnel.observed.sum() / funnel.expected.sum():.2f}."
    title, note = f"by {grouping}", without_small_counts(" ".join([overall, *basis, *funnel.notes]), smallest)
    return (
        Exhibit(f"Funnel plot {title}", " ".join(finding), figure=funnel_plot(funnel, listable & ~veiled)),
        Exhibit(f"Observed against expected, {title}", note, [rows[at] for at in order]),
    )


def _cusum(found: Monitoring, group: str | None, basis: list[str], smallest: int) -> Exhibit:
    title, count = "Risk-adjusted CUSUM" + (f" for {group}" if group else ""), len(found.event)
    shown = _points(found, smallest)
    if count < smallest or not len(shown):
        return Exhibit("Risk-adjusted CUSUM", "Too few patients or events to show.")
    signals = [
        f"{kind} events than expected: first signal in {_period(found.when.iloc[at])}."
        for kind, chart in (("More", found.more), ("Fewer", found.fewer))
        if (at := chart.first_signal) is not None
    ]
    method = "It looks for doubled or halved odds. By chance, 1 series in 20 crosses each dashed limit."
    pooled = (
        [f"Points are at least {smallest} events apart, so a brief crossing may not show."]
        if smallest
        else []
    )
    note = " ".join([*(signals or ["No signal."]), method, *pooled, *found.notes, *basis])
    labels = [_period(found.when.iloc[round(at)]) for at in np.linspace(0, count - 1, min(count, 5))]
    return Exhibit(title, without_small_counts(note, smallest), figure=cusum_chart(found, shown, labels))


def _points(found: Monitoring, smallest: int) -> Codes:
    """The patients after whom the charts are drawn: an even spread, and on screen each chart's peaks."""
    count, stride = len(found.event), 1 + len(found.event) // _MOST_POINTS
    spread = np.arange(count - 1, -1, -max(stride, smallest))
    if smallest:
        so_far = found.event.cumsum()
        return np.sort(spread[spaced(so_far[spread], so_far[-1], smallest)])
    peaks = [
        np.pad(chart.values, (0, -count % stride)).reshape(-1, stride).argmax(axis=1)
        + np.arange(0, count, stride)
        for chart in (found.more, found.fewer)
    ]
    return np.unique(np.concatenate([spread, *peaks]))


def _period(when: pd.Timestamp | float) -> str:
    """A month, since a day could point to a patient."""
    return f"{when:%b %Y}" if isinstance(when, pd.Timestamp) else f"{when:.6g}"
