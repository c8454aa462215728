"""The model file: an additive form, with all that another hospital needs to use it, as plain JSON.

It holds no patient's row, extreme value or rare category, and reading it runs no code.
"""

import hashlib
import json
from datetime import date
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from engine.additive.form import AdditiveForm, Data, HazardsForm, columns_of
from engine.arrays import Floats
from engine.errors import InputError
from engine.recipe import ColumnSpec, Outcome
from engine.recipe.cohort import TimeUnit
from engine.recipe.study import plainly
from engine.text import amount, listed

FORMAT, VERSION = "graftwise-model", 1
MAX_BYTES = 20 * 2**20
SAME_RISK = 1e-6
SYNTHETIC = "Synthetic data: this model learnt from no real patient."
_FINGERPRINTED = 3
_N_CHECKS, _N_CANDIDATES, _LEAST_CHECK_RISK, _BLANK_SHARE = 8, 200, 0.05, 0.2

Share = Annotated[float, Field(ge=0, le=1)]
Limits = tuple[float | None, float | None]


class Unit(Data):
    """A value in this unit, times `factor` and plus `offset`, is in the model's."""

    name: str
    factor: float = Field(1.0, gt=0)
    offset: float = 0.0

    def to_model(self, values: Floats) -> Floats:
        # Rounded, so that 88.4 µmol/L is exactly 1 mg/dL at a cut-off.
        return np.round(values * self.factor + self.offset, 9)


class ModelInput(Data):
    """A number, or a category if it has `levels`, whose positions are its codes.

    `usual` holds about the 5th, 50th and 95th percentiles, rounded. `shares` is how common each level was,
    and `gaps` how often the value was missing. `influence` is its share of the model's. A value beyond
    `possible` gives no risk, and one beyond `plausible` counts as not measured. So does a category that is
    not listed, unless the list is `closed`. `reading` says how a file's column is read.
    """

    name: str = Field(min_length=1)
    label: str
    unit: str | None = None
    units: tuple[Unit, ...] = ()
    levels: tuple[str, ...] = ()
    closed: bool = False
    usual: tuple[float, float, float] | None = None
    shares: tuple[Share, ...] = ()
    gaps: Share | None = None
    influence: Share = 0.0
    possible: Limits = (None, None)
    plausible: Limits = (None, None)
    reading: ColumnSpec = ColumnSpec()

    @model_validator(mode="after")
    def _a_share_for_each_level(self) -> Self:
        if self.shares and len(self.shares) != len(self.levels):
            raise ValueError("there must be one share for each level")
        return self

    @property
    def title(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label

    @property
    def typical(self) -> float:
        """The median or the commonest level; NaN in a model that was typed in."""
        if self.levels:
            return float(np.argmax(self.shares)) if self.shares else np.nan
        return self.usual[1] if self.usual else np.nan

    def spell(self, value: float) -> str:
        if np.isnan(value):
            return "not measured"
        return self.levels[int(value)] if self.levels else f"{value:.6g} {self.unit or ''}".rstrip()


class CheckCase(Data):
    """A made-up patient, with a value or a category's code for each input, and the risk that they must get."""

    values: tuple[float | None, ...]
    risk: Share


class ModelFile(Data):
    """The form's columns are the `inputs`, most influential first. Its risk is of the `event`, by any `horizon`.

    `outcome` is how the study's own export recorded that. `figures` are validated, each as a value and its 95%
    interval, and `evidence` says how. A risk needs inputs with `least_coverage` of the influence. `alerts` are
    reasons to distrust every risk, and the model is provisional while any variable is `unconfirmed`.
    `fitted_on` holds the `fingerprint` of each set of patients that it was fitted or recalibrated on.
    """

    format: Literal["graftwise-model"]
    version: Literal[1]
    name: str = Field(min_length=1)
    method: str
    made: date
    question: str
    event: str
    horizon: float | None = Field(None, gt=0)
    time_unit: TimeUnit | None = None
    outcome: Outcome | None = None
    synthetic: bool = False
    unconfirmed: tuple[str, ...] = ()
    alerts: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    source: str = ""
    event_rate: Share | None = None
    threshold: float | None = Field(None, gt=0, lt=1)
    evidence: str = ""
    figures: dict[str, tuple[float, float, float]] = {}
    least_coverage: Share = 0.0
    fitted_on: tuple[str, ...] = ()
    inputs: tuple[ModelInput, ...] = Field(min_length=1)
    form: AdditiveForm = Field(discriminator="link")
    checks: tuple[CheckCase, ...] = Field((), max_length=100)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if columns_of(self.form) != list(range(len(self.inputs))):
            raise ValueError("every input must have a term, and every term an input")
        if len({each.name for each in self.inputs}) < len(self.inputs):
            raise ValueError("two inputs have the same name")
        for term in (term for predictor in self.form.predictors for term in predictor.terms):
            codes = range(len(self.inputs[term.column].levels))
            if (term.levels is None) == bool(codes) or any(code not in codes for code in term.levels or ()):
                raise ValueError("a term does not match its input's levels")
        if any(len(case.values) != len(self.inputs) for case in self.checks):
            raise ValueError("a check case needs one value for each input")
        if (self.horizon is None) != (self.time_unit is None):
            raise ValueError("a horizon needs its unit of time")
        if isinstance(self.form, HazardsForm) and self.form.horizon != self.horizon:
            raise ValueError("the form's horizon is not the model's")
        return self

    @property
    def provisional(self) -> str | None:
        if not self.unconfirmed:
            return None
        names = listed(self.unconfirmed, 3)
        return f"This model is provisional: nobody has confirmed that {names} would be known in time."

    @property
    def cautions(self) -> list[str]:
        """All that goes with every risk, the most serious first."""
        synthetic = [SYNTHETIC] if self.synthetic else []
        return [*synthetic, *self.alerts, *filter(None, [self.provisional]), *self.notes]

    @property
    def provenance(self) -> str:
        auroc = self.figures.get("auroc")
        figure = "AUROC {:.2f} ({:.2f} to {:.2f}).".format(*auroc) if auroc else ""
        parts = [f"{self.method}, written on {self.made:%d %b %Y}.", self.source, figure, self.evidence]
        return " ".join(filter(None, parts))

    @property
    def typical(self) -> Floats:
        return np.array([each.typical for each in self.inputs])

    @property
    def knows_typical(self) -> bool:
        """A model that was typed in does not."""
        return not np.isnan(self.typical).any()

    @property
    def required(self) -> list[int]:
        """The inputs without which there is no risk."""
        terms = (term for predictor in self.form.predictors for term in predictor.terms)
        return sorted({term.column for term in terms if term.missing is None})

    @property
    def check_rows(self) -> Floats:
        return np.array([case.values for case in self.checks], float).reshape(-1, len(self.inputs))

    def with_checks(self) -> Self:
        """With check cases drawn afresh from the usual ranges. All but the first may have blanks.

        A risk near 0 or 1 would hide a wrong coefficient, so those of middling risk are kept from many.
        """
        rng = np.random.default_rng(0)
        rows = np.column_stack([_made_up(each, rng) for each in self.inputs])
        blank = rng.random(rows.shape) < _BLANK_SHARE
        blank[0::2], blank[:, self.required] = False, False
        rows[blank] = np.nan
        risks = self.form.risk(rows)
        order = np.argsort(-np.minimum(risks, 1 - risks).clip(max=_LEAST_CHECK_RISK), kind="stable")
        kept = np.r_[order[order % 2 == 0][:1], order[order % 2 == 1][: _N_CHECKS - 1]]
        cases = zip(np.where(blank, None, rows)[kept].tolist(), risks[kept].tolist(), strict=True)  # type: ignore[call-overload]
        return self.changed(checks=[CheckCase(values=values, risk=risk) for values, risk in cases])

    def curves(self, rows: Floats, times: list[float]) -> Floats:
        """[row, time, cause]: cumulative incidences, the event first."""
        if not isinstance(self.form, HazardsForm):
            raise InputError(f'"{self.name}" gives the risk at one time only, and no curve.')
        if not all(0 <= time <= self.form.times[-1] for time in times):
            last = amount(self.form.times[-1], self.time_unit or "")
            raise InputError(f"This model gives risks from 0 up to {last}, and no further.")
        return self.form.cumulative_incidence(rows, times)

    def as_data(self) -> dict[str, object]:
        """Whatever has its default value is left out, but for what every reader must see."""
        data = self.model_dump(mode="json", exclude_defaults=True)
        stated = {"synthetic": self.synthetic, "provisional": bool(self.unconfirmed)}
        head = {"format": FORMAT, "version": VERSION, "name": self.name}
        return head | stated | data | {"form": {"link": self.form.link} | data["form"]}

    def as_json(self) -> bytes:
        return json.dumps(self.as_data(), ensure_ascii=False, indent=1).encode()

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.as_json()).hexdigest()[:12]


def parse_model_file(content: bytes, name: str) -> ModelFile:
    """The model, once it has given the risks of its own check cases. `name` is the file's, for messages."""
    if len(content) > MAX_BYTES:
        raise InputError(f"{name} is over {MAX_BYTES // 2**20} MB, so it is no model file.")
    try:
        data = json.loads(content)
    except ValueError, RecursionError:
        data = None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise InputError(f"{name} is damaged, or is not a Graftwise model file. Ask for it again.")
    if isinstance(data.get("version"), int) and data["version"] > VERSION:
        raise InputError(f"{name} was written by a newer Graftwise. Upgrade to open it.")
    # Written for people and other programs; here it follows from `unconfirmed`.
    data.pop("provisional", None)
    try:
        model = ModelFile.model_validate(data)
    except ValidationError as error:
        raise InputError(f"{name} is damaged. {plainly(error, keys=True)[:300]}") from None
    gaps = np.abs(model.form.risk(model.check_rows) - [case.risk for case in model.checks])
    if not (len(gaps) and (gaps <= SAME_RISK).all()):
        raise InputError(
            f"{name} does not give the risks of its own check cases, so it has been changed or damaged. "
            "Ask for it again."
        )
    return model


def read_model_file(path: Path) -> ModelFile:
    with path.open("rb") as file:
        return parse_model_file(file.read(MAX_BYTES + 1), path.name)


def fingerprint(rows: Floats) -> str:
    """A hash of the number of rows and the leading inputs' totals, by which to know the same export again."""
    totals = [f"{total:.6g}" for total in np.nansum(rows[:, :_FINGERPRINTED], axis=0)]
    return hashlib.sha256(f"{len(rows)} {totals}".encode()).hexdigest()[:8]


def significant(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def outside(values: Floats, limits: Limits) -> np.ndarray:
    low, high = limits
    return (values < (-np.inf if low is None else low)) | (values > (np.inf if high is None else high))


def _made_up(item: ModelInput, rng: np.random.Generator) -> Floats:
    if item.levels:
        odds = np.array(item.shares or np.ones(len(item.levels))) + 0.1
        return rng.choice(len(odds), _N_CANDIDATES, p=odds / odds.sum()).astype(float)
    shares = rng.random(_N_CANDIDATES)
    # A model that was typed in does not say what size its values are.
    values = np.interp(shares, [0, 0.5, 1], item.usual) if item.usual else 10 ** (3 * shares - 1)
    whole = item.usual and item.usual[2] - item.usual[0] >= 3 and not np.any(np.mod(item.usual, 1))
    return values.round() if whole else np.array([significant(value, 3) for value in values])
