"""Exhibits of survival or cumulative incidence by group."""

import numpy as np

from engine.arrays import Floats
from engine.exhibit import Exhibit, Rows
from engine.figures.survival import curves_over_numbers_at_risk
from engine.recipe.analyses import IncidenceView
from engine.report.exhibits.describing import scope_note
from engine.report.pooling import masked_count, spaced
from engine.report.small_cells import HIDDEN, without_small_counts
from engine.review.analyses import incidence_of
from engine.review.group_curves import GroupCurves
from engine.review.reviewed import Reviewed
from engine.review.time_scale import TimeScale, time_scale
from engine.statistics.incidence import Incidence
from engine.text import amount, listed, p_statement

# Steps smaller than this share of a curve's height are under a pixel, so they are drawn together.
_FINEST_STEP = 1 / 500
_POOLED_TIMES = 61
_MOST_QUOTED = 4


def incidence_exhibits(data: Reviewed, view: IncidenceView, smallest: int = 0) -> list[Exhibit]:
    grouping = view.by and data.label(data.named(view.by))
    return curve_exhibits(
        incidence_of(data, view, smallest), grouping, view.times, smallest, scope_note(data)
    )


def curve_exhibits(
    found: GroupCurves,
    grouping: str | None,
    times: tuple[float, ...] = (),
    smallest: int = 0,
    scope: str = "",
) -> list[Exhibit]:
    """The curves over their numbers at risk, and the estimates at round times.

    With `smallest`, no two values shown for a group lie fewer events apart than that.
    """
    scale, quoted = found.scale, found.quoted_times(times)
    groups = {name: curve for name, curve in found.curves.items() if curve.at_risk[0] >= smallest}
    title = _subject(found) + (f", by {grouping}" if grouping else "")
    if not groups:
        return [Exhibit(title, "Too few patients to show.")]
    lines, rows = {}, []
    for name, curve in groups.items():
        knots = _pooled_times(curve, quoted, scale, smallest) if smallest else _step_times(curve)
        if len(knots):
            # From nobody having had it, so that events at time 0 show as a step.
            lines[name] = np.vstack([np.r_[0, knots], _as_shown(found, np.c_[np.zeros(3), curve.at(knots)])])
        rows.append(_row(found, name, quoted, knots if smallest else None, smallest))
    at_risk = {
        name: [masked_count(int(count), smallest) for count in curve.number_at_risk(scale.ticks)]
        for name, curve in groups.items()
    }
    axis = "Cumulative incidence" if found.competes else "Event-free"
    chart = curves_over_numbers_at_risk(lines, at_risk, scale, axis, stepped=not smallest)
    return [
        Exhibit(
            title + _finding(found, quoted, rows),
            f"{scope} {_method(found, smallest)}".strip(),
            figure=chart,
            half=False,
        ),
        Exhibit(f"{title}, at set times", f"{scope} {_reading(found, rows, len(groups))}".strip(), rows),
    ]


def _subject(found: GroupCurves) -> str:
    label = found.endpoint.label
    if found.competes:
        return f"Cumulative incidence of {label}"
    return "Survival" if label.lower() == "death" else f"Survival free of {label}"


def _finding(found: GroupCurves, quoted: Floats, rows: Rows) -> str:
    """The table's figures at the last time that every group has one, and a tenth of patients remain."""
    at_risk = sum(curve.number_at_risk(quoted) for curve in found.curves.values())
    whole = [
        (found.scale.spell(time), bool(remaining))
        for time, remaining in zip(quoted, np.asarray(at_risk) >= len(found.endpoint.rows) / 10, strict=True)
        if all("%" in row[f"At {found.scale.spell(time)}"] for row in rows)
    ]
    if not whole:
        return ""
    when = next((time for time, remaining in reversed(whole) if remaining), whole[0][0])
    shares = {row["Group"]: row[f"At {when}"].partition("%")[0] for row in rows}
    said = [
        f"{shares[name]}% in {f'group {name}' if name[:1].isdigit() else name}"
        for name in sorted(shares, key=lambda name: float(shares[name]))
    ]
    if len(said) == 1:
        return f". At {when}: {shares[rows[0]['Group']]}%"
    return f". At {when}: " + (
        ", ".join(said) if len(said) <= _MOST_QUOTED else f"from {said[0]} to {said[-1]}"
    )


def _as_shown(found: GroupCurves, incidence: Floats) -> Floats:
    return incidence if found.competes else 1 - incidence[[0, 2, 1]]


def _step_times(curve: Incidence) -> Floats:
    heights = np.ceil(curve.values / max(curve.values[-1] * _FINEST_STEP, 1e-12))
    rises = np.diff(heights, prepend=0) > 0
    return np.unique(np.r_[curve.times[rises], curve.times[curve.values.argmax()], curve.times[-1]])


def _pooled_times(curve: Incidence, quoted: Floats, scale: TimeScale, smallest: int) -> Floats:
    """Round times, the quoted ones first, at which enough patients remain and which are enough events apart."""
    wanted = np.r_[quoted, scale.end, scale.ticks[1:], np.linspace(0, scale.end, _POOLED_TIMES)[1:]]
    wanted = wanted[curve.number_at_risk(wanted) >= smallest]
    so_far = np.r_[0, curve.events.cumsum()]
    events = so_far[np.searchsorted(curve.times, wanted, "right")]
    return np.unique(wanted[spaced(events, so_far[-1], smallest)])


def _row(
    found: GroupCurves, name: str, quoted: Floats, allowed: Floats | None, smallest: int
) -> dict[str, str]:
    curve = found.curves[name]
    patients, events = int(curve.at_risk[0]), int(curve.events.sum())
    row = {
        "Group": name,
        "Patients": f"{patients:,}",
        "Events": HIDDEN if 0 < patients - events < smallest else masked_count(events, smallest),
    }
    # A rare event needs a decimal, or 0.4% would read as none. The whole table then has one.
    shares = np.array([each.at(quoted)[0] for each in found.curves.values()])
    digits = int(np.any((shares > 0) & (shares < 1) & (np.abs(shares - 0.5) > 0.4)))
    for time, (value, low, high) in zip(quoted, 100 * _as_shown(found, curve.at(quoted)).T, strict=True):
        cell = f"{value:.{digits}f}% ({low:.{digits}f} to {high:.{digits}f})"
        shown = allowed is None or time in allowed
        row[f"At {found.scale.spell(time)}"] = "" if np.isnan(value) else cell if shown else HIDDEN
    medians = [median for each in found.curves.values() if (median := each.time_to(0.5)) is not None]
    if allowed is None and medians:
        median = curve.time_to(0.5)
        row["Median time"] = "not reached" if median is None else _length(median, found.scale, min(medians))
    return row


def _length(time: float, scale: TimeScale, shortest: float) -> str:
    """A length of time, in the follow-up's own unit unless the `shortest` beside it is two of the shown unit."""
    if scale.shown(shortest) >= 2:
        return amount(round(scale.shown(time), 1), scale.unit)
    return amount(round(time, 0 if time >= 100 else 1 if time >= 1 else 2), scale.given)


def _summary(found: GroupCurves) -> str:
    """The test and the median follow-up, as sentences."""
    test = f"{found.test_name}: {p_statement(found.test.p)}. " if found.test else ""
    if found.median_follow_up is None:
        return f"{test}Too few were censored to give a median follow-up."
    followed = found.median_follow_up
    length = _length(followed, time_scale(followed, found.scale.given), followed)
    return f"{test}Median follow-up {length} (reverse Kaplan-Meier)."


def _method(found: GroupCurves, smallest: int) -> str:
    method = "Kaplan-Meier curves."
    if found.competes:
        method = f"Aalen-Johansen curves. Competing events: {listed(found.endpoint.competing)}."
    pooled = f"Lines join times at least {smallest} events apart, so that no one patient shows."
    notes = (without_small_counts(note, smallest) for note in found.endpoint.notes)
    return " ".join([_summary(found), method, *([pooled] if smallest else []), *notes])


def _reading(found: GroupCurves, rows: Rows, shown: int) -> str:
    cells = [cell for row in rows for cell in row.values()]
    notes = {
        "95% confidence intervals are in brackets.": True,
        "A blank is past that group's follow-up.": "" in cells,
        "A hidden cell rests on very few patients or events.": HIDDEN in cells,
        "Groups of very few patients are not shown.": shown < len(found.curves),
    }
    return " ".join(note for note, applies in notes.items() if applies)
