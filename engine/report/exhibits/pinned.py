"""The views that were pinned on the Review screen, drawn again under the pack's small-cell rules."""

from dataclasses import replace
from functools import cache

from engine.errors import InputError
from engine.exhibit import Exhibit
from engine.recipe.analyses import AuditView, IncidenceView, RatiosView
from engine.recipe.views import Pin, TableOneView, VariablesView
from engine.report.evidence import Evidence
from engine.report.exhibits.audit import audit_exhibits
from engine.report.exhibits.describing import table_one_exhibit
from engine.report.exhibits.incidence import incidence_exhibits
from engine.report.exhibits.ratios import ratio_exhibits
from engine.report.exhibits.variables import variable_exhibits
from engine.review.reviewed import Reviewed


def pinned_exhibits(evidence: Evidence) -> list[Exhibit]:
    """A view that cannot be drawn says so, without its reason, which may quote a value."""
    if not evidence.recipe.pins or evidence.reviewed is None:
        return []
    exhibits, read = [], cache(evidence.reviewed)
    for number, pin in enumerate(evidence.recipe.pins, 1):
        try:
            exhibits += pin_exhibits(read(), pin, evidence.smallest, evidence)
        except InputError:
            why = "It describes too few patients to publish, or needs a column or a file that this run does not have."
            exhibits.append(Exhibit(f"Pinned view {number}", rows=[{"Not shown": why}]))
    return exhibits


def pin_exhibits(data: Reviewed, pin: Pin, smallest: int, evidence: Evidence | None = None) -> list[Exhibit]:
    data = publishable(data.within(pin.scope), smallest)
    match pin.view:
        case VariablesView():
            return variable_exhibits(data, pin.view, smallest)
        case TableOneView():
            table = table_one_exhibit(data, pin.view, smallest)
            return [table if pin.view.by else replace(table, title="Table 1, as pinned")]
        case IncidenceView():
            return incidence_exhibits(data, pin.view, smallest)
        case RatiosView():
            return ratio_exhibits(data, pin.view, smallest)
        case AuditView() if evidence:
            return audit_exhibits(evidence, pin.view)
    raise InputError("This view needs a finished run.")


def publishable(data: Reviewed, smallest: int) -> Reviewed:
    """Refuses a view of very few patients, or of all but very few, whom the whole cohort's figures would give away."""
    inside = data.count_patients(data.rows)
    # Those with any row left out, and those with every row.
    outside = data.count_patients(data.eligible & ~data.rows), data.count_patients(data.eligible) - inside
    if inside < 2 * smallest or any(0 < count < smallest for count in outside):
        raise InputError(
            f"A view in the pack must show at least {2 * smallest} patients, and leave out none or at least "
            f"{smallest}, so that nobody can be recognised. Change the filter."
        )
    return data
