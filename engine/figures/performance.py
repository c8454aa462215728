"""Models' held-out performance as curves. Every curve lies on a fixed grid, and holds no patient's point."""

from collections.abc import Callable
from typing import Any

import numpy as np
import plotly.graph_objects as go

from engine.arrays import Floats
from engine.catalogue.methods import CLINICAL_SCORE
from engine.figures.style import (
    BLUE,
    GREY,
    VERMILION,
    axis,
    band,
    clipped,
    figure,
    line_style,
    plain,
    rows_axis,
    rule,
    whiskers,
)
from engine.validation import curves, decisions
from engine.validation.calibration import calibration_curve
from engine.validation.comparison import ValidationResult
from engine.validation.estimates import Interval

_SHARE = {"tickformat": ".2~%"}
_BELOW = {"orientation": "h", "x": 0, "y": 0, "yref": "container", "yanchor": "bottom", "font": {"size": 14}}


def _lines(results: list[ValidationResult], x: Any, y: Callable[[ValidationResult], Any]) -> list[go.Scatter]:
    """The first model is the one in question, and the clinical score is always drawn alike."""
    styles = {
        result: line_style(at if at < 1 else at + 1)
        for at, result in enumerate(each for each in results if each.method.name != CLINICAL_SCORE)
    }
    score = {"color": VERMILION, "dash": "dash", "width": 2.5}
    return [
        go.Scatter(
            x=x,
            y=y(result),
            name=plain(result.method.label),
            line=styles.get(result, score) | ({} if at else {"width": 4}),
            mode="lines",
        )
        for at, result in enumerate(results)
    ]


def _reference(name: str, x: Any, y: Any, dash: str = "dot") -> go.Scatter:
    return go.Scatter(x=x, y=y, name=name, line={"color": GREY, "dash": dash}, mode="lines")


def _chart(traces: list[go.Scatter], x: dict[str, Any], y: dict[str, Any]) -> go.Figure:
    return figure(traces, 390 + 12 * len(traces), xaxis=x, yaxis=y, legend=_BELOW)


def roc_curves(results: list[ValidationResult], code: int) -> go.Figure:
    traces = _lines(results, [0, *curves.GRID], lambda result: [0, *curves.roc(result.held_out, code)])
    return _chart(
        [*traces, _reference("No model", [0, 1], [0, 1])],
        axis("False alarms (1 − specificity)", range=[0, 1], **_SHARE),
        axis("Cases caught (sensitivity)", range=[0, 1.01], **_SHARE),
    )


def precision_recall_curves(results: list[ValidationResult], code: int) -> go.Figure:
    rate = decisions.event_rate(results[0].held_out, code)
    traces = _lines(results, curves.GRID[1:], lambda result: curves.precision_recall(result.held_out, code))
    return _chart(
        [*traces, _reference("No model", [0, 1], [rate, rate])],
        axis("Cases caught (recall)", range=[0, 1], **_SHARE),
        axis("Flags that are right (precision)", rangemode="tozero", **_SHARE),
    )


def calibration_plot(result: ValidationResult, code: int) -> go.Figure:
    risks, (observed, low, high) = calibration_curve(result.held_out, code)
    top = min(1.0, 1.1 * max(risks.max(), observed.max()))
    traces = [
        band(risks, low, high, BLUE),
        *_lines([result], risks, lambda _: observed),
        _reference("Perfect", [0, 1], [0, 1]),
    ]
    return _chart(
        traces,
        axis("Risk given", range=[0, top], **_SHARE),
        axis("Share who had the event", range=[0, top], **_SHARE),
    )


def risk_by_outcome(result: ValidationResult, code: int, smallest: int = 0) -> go.Figure:
    """Bars of fewer than `smallest` rows are left out."""
    edges, counts = curves.risk_histogram(result.held_out, code)
    traces = [
        go.Bar(
            x=(edges[1:] + edges[:-1]) / 2,
            y=np.where(each >= smallest, each / each.sum(), 0).round(3),
            name=name,
            marker_color=colour,
        )
        for each, name, colour in zip(
            counts, ("Without the event", "With the event"), (BLUE, VERMILION), strict=True
        )
    ]
    return _chart(traces, axis("Risk given", **_SHARE), axis("Share of that group", **_SHARE))


def decision_curves(results: list[ValidationResult], code: int, threshold: float) -> go.Figure:
    rate = decisions.event_rate(results[0].held_out, code)
    thresholds = decisions.sensible_thresholds(rate)

    def benefit(result: ValidationResult) -> Floats:
        return (
            100
            * np.array(
                [decisions.net_benefit(result.held_out, code, each).interval() for each in thresholds]
            ).T
        )

    benefits = {result: benefit(result) for result in results}
    everyone = 100 * (rate - (1 - rate) * thresholds / (1 - thresholds))
    traces = [
        band(thresholds, benefits[results[0]][1], benefits[results[0]][2], BLUE),
        *_lines(results, thresholds, lambda result: benefits[result][0]),
        _reference("Flag everyone", thresholds, everyone),
        _reference("Flag nobody", thresholds, 0 * thresholds, "solid"),
    ]
    chart = _chart(
        traces,
        axis("Threshold", range=[0, thresholds[-1]], **_SHARE),
        axis("Net cases caught, per 100", range=[-15 * rate, 110 * rate]),
    )
    return chart.update_layout(shapes=[rule(threshold)])


def forest(
    labels: list[str], intervals: list[Interval], title: str, reference: float, log: bool = False
) -> go.Figure:
    points = go.Scatter(
        y=list(range(len(labels))),
        **whiskers(intervals),
        mode="markers",
        marker={"color": BLUE, "size": 12},
        hoverinfo="skip",
    )
    scale = {"type": "log", "tickvals": [0.01, 0.1, 0.25, 0.5, 1, 2, 4, 10, 100]} if log else {}
    rows = rows_axis([plain(label, 44) for label in labels]) | {"showgrid": True}
    return figure(
        [points], 90 + 38 * len(labels), xaxis=axis(title, **scale), yaxis=rows, shapes=[rule(reference)]
    )


def auroc_intervals(
    aurocs: dict[ValidationResult, Interval], recommended: ValidationResult | None, role: str
) -> go.Figure:
    """A row for each model, labelled with its figures. The clinical score's AUROC is ruled through them."""
    traces, labels, rules = [], [], [rule(0.5)]
    for row, (result, auroc) in enumerate(aurocs.items()):
        is_score, leads = result.method.name == CLINICAL_SCORE, result is recommended
        colour = VERMILION if is_score else BLUE if leads or recommended is None else GREY
        point = whiskers([auroc])
        point["error_x"] |= {"color": colour, "thickness": 4 if leads else 2}
        marker = {"color": colour, "size": 14 if leads else 9, "symbol": "diamond" if is_score else "circle"}
        traces.append(go.Scatter(y=[row], **point, mode="markers", marker=marker, hoverinfo="skip"))
        label = plain(clipped(result.method.label, 44))
        labels.append(f"<b>{label} ({role}):  {auroc}</b>" if leads else f"{label}:  {auroc}")
        if is_score:
            rules.append(rule(auroc.value) | {"line": {"color": VERMILION, "dash": "dash"}})
    ends = [0.5, *(end for auroc in aurocs.values() for end in auroc)]
    return figure(
        traces,
        max(130, 70 + 22 * len(aurocs)),
        xaxis=axis("AUROC, with 95% interval", range=[min(ends) - 0.02, max(ends) + 0.02]),
        yaxis=rows_axis(labels),
        shapes=rules,
        showlegend=False,
    )


def by_length(
    forms: list[ValidationResult],
    full: ValidationResult,
    score: ValidationResult | None,
    auroc: Callable[[ValidationResult], Interval],
) -> go.Figure:
    """`auroc` gives the figure that is quoted for a model everywhere else."""
    results = [*forms, full]
    names = [*(str(len(form.variables)) for form in forms), f"{len(full.variables)}<br>(full)"]
    points = go.Scatter(
        x=names,
        **whiskers([*map(auroc, results)], "y"),
        mode="lines+markers",
        line=line_style(0),
        marker={"size": 11},
        name="Models",
    )
    return figure(
        [
            points,
            *(
                _lines([full, score], names, lambda each: [auroc(each).value] * len(names))[1:]
                if score
                else []
            ),
        ],
        xaxis=axis("Variables to enter", type="category", showgrid=False, tickangle=0),
        yaxis=axis("AUROC, with 95% interval"),
    )
