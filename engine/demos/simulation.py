"""Drawing plausible-looking synthetic columns, and an outcome that depends on known ones."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.recipe import ColumnSpec, Recipe, Source

Made = tuple[dict[str, pd.DataFrame], Recipe]
"""A demo's tables by file name, and its recipe."""

# Every column leans this much on one shared "how ill" factor, so that they correlate a little.
_SHARED = 0.25


class Simulation:
    """`latent` keeps the standard normal behind each column, for the outcome to depend on."""

    def __init__(self, n_rows: int, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.columns: dict[str, pd.Series] = {}
        self.units: dict[str, str] = {}
        self.latent: dict[str, NDArray[np.float64]] = {}
        self._illness = self.rng.normal(size=n_rows)

    def draw(self, name: str) -> NDArray[np.float64]:
        noise = self.rng.normal(size=len(self._illness))
        self.latent[name] = _SHARED * self._illness + np.sqrt(1 - _SHARED**2) * noise
        return self.latent[name]

    def numbers(self, specs: str, prefix: str = "", missing: float = 0.0) -> None:
        """Each of `specs` is "name, unit, low, high", the usual range; a wide one is drawn skewed."""
        for spec in specs.split(";"):
            name, unit, *ends = (part.strip() for part in spec.split(","))
            name = _titled(prefix, name)
            values = usual_values(self.draw(name), *map(float, ends))
            self.columns[name] = pd.Series(values).mask(self.rng.random(len(values)) < missing)
            self.units[name] = unit

    def flags(self, specs: str, prefix: str = "") -> None:
        """Each of `specs` is "name, percentage with Yes"."""
        for spec in specs.split(";"):
            name, percent = (part.strip() for part in spec.split(","))
            self.category(_titled(prefix, name), {"No": 100 - float(percent), "Yes": float(percent)})

    def category(self, name: str, shares: dict[str, float]) -> None:
        codes = by_shares(self.draw(name), list(shares.values()))
        self.columns[name] = pd.Series(np.array(list(shares))[codes])
        # The outcome may depend only on what the column shows.
        self.latent[name] = (codes - codes.mean()) / codes.std()

    def outcome(self, effects: dict[str, float], shares: dict[str, float]) -> pd.Series:
        """Ordered classes from log odds for each standard deviation of the named columns."""
        severity = sum(effect * self.latent[name] for name, effect in effects.items())
        codes = by_shares(severity + self.rng.logistic(size=len(self._illness)), list(shares.values()))
        return pd.Series(np.array(list(shares))[codes])

    def table(self) -> pd.DataFrame:
        ids = [f"SYN-{number:05}" for number in range(1, len(self._illness) + 1)]
        return pd.DataFrame({"Synthetic ID": ids, **self.columns})

    def source(self, path: str) -> Source:
        return Source(
            path=path, columns={name: ColumnSpec(unit=unit) for name, unit in self.units.items() if unit}
        )


def usual_values(latent: NDArray[np.float64], low: float, high: float) -> NDArray[np.float64]:
    """95% fall from low to high, rounded as a lab would."""
    place = 0.5 + np.clip(latent, -2.8, 2.8) / 3.92
    values = low * (high / low) ** place if high > 4 * low else low + (high - low) * place
    return values.round(max(0, int(np.ceil(1.3 - np.log10(min(high - low, 10 * low))))))


def by_shares(severity: NDArray[np.float64], shares: list[float]) -> NDArray[np.intp]:
    return np.searchsorted(np.quantile(severity, np.cumsum(shares)[:-1] / sum(shares)), severity)


def _titled(prefix: str, name: str) -> str:
    # "pH" and "aCL" keep their small first letter.
    return f"{prefix} {name}" if prefix else name if name[1].isupper() else name[0].upper() + name[1:]
