"""A points chart: a model's main variables in bands, each worth whole points, and the risk of each total."""

from dataclasses import dataclass, replace
from itertools import batched, pairwise, starmap

import numpy as np

from engine.additive.form import HazardsForm, expit
from engine.arrays import Codes, Floats
from engine.bedside.portable.model_file import ModelInput, significant
from engine.bedside.portable.writing import Exported

# These fit on one page.
MOST_VARIABLES, _MOST_POINTS = 12, 10
_CUTS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_MOST_ROWS, _INPUTS_A_BATCH = 20_000, 128


@dataclass(frozen=True)
class Bands:
    """One input's `points`: for each category, or each band that the `cuts` start, and lastly for a blank."""

    column: int
    item: ModelInput
    cuts: Floats
    points: Floats

    def places(self, rows: Floats) -> Codes:
        values = rows[:, self.column]
        known = values if self.item.levels else np.searchsorted(self.cuts, values, "right")
        return np.where(np.isnan(values), -1, known).astype(np.intp)

    @property
    def labels(self) -> list[str]:
        if self.item.levels:
            return [*self.item.levels, "not measured"]
        cuts = [f"{cut:.10g}" for cut in self.cuts]
        between = [f"{low} to <{high}" for low, high in pairwise(cuts)]
        ends = [f"<{cuts[0]}", *between, f"≥{cuts[-1]}"] if cuts else ["any"]
        return [*ends, "not measured"]


@dataclass(frozen=True)
class PointsChart:
    """`risks` are those of the totals from `least` up. A total beyond either end has that end's."""

    bands: list[Bands]
    least: int
    risks: Floats
    left_out: int

    def risk(self, rows: Floats) -> Floats:
        return self.risks[(_totals(self.bands, rows) - self.least).clip(0, len(self.risks) - 1)]

    @property
    def by_total(self) -> dict[str, str]:
        """Each run of totals with one risk, and that risk in 100."""
        starts = np.flatnonzero(np.diff(self.risks, prepend=-1))
        table = {}
        for start, end in zip(starts, [*starts[1:] - 1, len(self.risks) - 1], strict=True):
            low, high = self.least + start, self.least + end
            label = f"{low}" if low == high else f"{low} to {high}"
            risk = f"{100 * self.risks[start]:.2g}"
            if len(starts) == 1:
                label = "any"
            elif start == 0 and high:
                label, risk = f"up to {high}", f"≤{risk}"
            elif end == len(self.risks) - 1:
                label, risk = f"{low} or more", f"≥{risk}"
            table[label] = risk
        return table


def points_chart(model: Exported, X: Floats) -> PointsChart:
    """Drawn from the model's own risks for the cohort's rows `X`, and from no outcome.

    Least squares weighs the variables that are kept, so that they stand in for the rest as well as they can.
    """
    rows, hazards = model.rows(X[:: 1 + len(X) // _MOST_ROWS]), isinstance(model.form, HazardsForm)
    typical = np.array([item.typical for item in model.inputs])

    def linear(some: Floats) -> Floats:
        """On the scale where the terms add up."""
        risks = model.form.risk(some).clip(1e-9, 1 - 1e-9)
        return np.log(-np.log1p(-risks) if hazards else risks / (1 - risks))

    def banded(column: int, item: ModelInput) -> tuple[Bands, Floats]:
        """With no points yet, and the typical patient in the middle of each band."""
        values = rows[:, column]
        bands = Bands(column, item, np.empty(0) if item.levels else _cuts(values, item), np.empty(0))
        places, n_bands = bands.places(rows), len(item.levels) or len(bands.cuts) + 1
        varied = np.tile(typical, (n_bands + 1, 1))
        middles = [at if item.levels else np.median(values[places == at]) for at in range(n_bands)]
        varied[:, column] = [*middles, np.nan]
        return bands, varied

    every: list[Bands] = []
    # Many inputs to a call, since each call goes through all the model's terms.
    for batch in batched(starmap(banded, enumerate(model.inputs)), _INPUTS_A_BATCH, strict=False):
        unscored, varied = zip(*batch, strict=True)
        points = np.split(linear(np.vstack(varied)), np.cumsum([len(each) for each in varied])[:-1])
        every += [replace(bands, points=own) for bands, own in zip(unscored, points, strict=True)]
    main = sorted(every, key=lambda bands: -bands.points[bands.places(rows)].std())[:MOST_VARIABLES]
    target, ones = linear(rows), np.ones(len(rows))
    design = np.column_stack([ones, *(bands.points[bands.places(rows)] for bands in main)])
    weights = np.linalg.lstsq(design, target)[0][1:].clip(0)
    effects = [
        weight * (bands.points - bands.points.min()) for weight, bands in zip(weights, main, strict=True)
    ]
    one_point = max(max(map(np.max, effects)) / _MOST_POINTS, 1e-9)
    whole = [
        _merged(bands, (effect / one_point).round()) for bands, effect in zip(main, effects, strict=True)
    ]
    kept = [bands for bands in whole if bands.points.any()]

    totals = _totals(kept, rows)
    intercept, slope = np.linalg.lstsq(np.c_[ones, totals], target)[0]
    least, most = np.quantile(totals, [0.01, 0.99]).round().astype(int)
    line = intercept + slope * np.arange(least, most + 1)
    risks = -np.expm1(-np.exp(line)) if hazards else expit(line)
    printed = np.array([min(significant(risk, 2), 0.99) for risk in risks])
    return PointsChart(kept, int(least), printed, len(model.inputs) - len(kept))


def _totals(bands: list[Bands], rows: Floats) -> Codes:
    return sum((each.points[each.places(rows)] for each in bands), np.zeros(len(rows))).astype(np.intp)


def _cuts(values: Floats, item: ModelInput) -> Floats:
    """Round numbers near the deciles, within the usual range, with some patient in every band."""
    known = np.sort(values[~np.isnan(values)])
    if not len(known) or item.usual is None:
        return np.empty(0)
    near = np.unique(np.quantile(known, _CUTS, method="higher").clip(item.usual[0], item.usual[2]))
    if len(near) < 2:
        return np.empty(0)
    gaps = np.gradient(near)
    tens = 10 ** np.floor(np.log10(gaps))
    steps = tens * np.select([gaps >= 4 * tens, gaps >= 2 * tens], [5, 2], 1)
    cuts = np.unique([significant(cut, 10) for cut in (near / steps).round() * steps])
    below = np.searchsorted(known, cuts)
    return cuts[(np.diff(below, prepend=0) > 0) & (below < len(known))]


def _merged(bands: Bands, points: Floats) -> Bands:
    """With these points, and neighbouring bands of equal points as one."""
    if bands.item.levels:
        return replace(bands, points=points)
    changes = np.diff(points[:-1]) != 0
    return replace(bands, cuts=bands.cuts[changes], points=points[np.r_[True, changes, True]])
