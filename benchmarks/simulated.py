"""Exports of any size, with the skew, gaps, flags and categories of clinical data."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv as arrow_csv

from benchmarks.cohorts import OUTCOME

PATIENT = "Patient"
_LEVELS = ["alpha", "beta", "gamma", "delta", "omega"]


def patients(n_rows: int, n_variables: int, n_classes: int = 2, seed: int = 0) -> pd.DataFrame:
    """Twelve variables carry the signal, some through a curve or an interaction; a fifth have the event."""
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=(n_variables, n_rows)) + 0.4 * rng.normal(size=n_rows)
    signal = np.linspace(0.6, 0.1, 12) * (-1) ** np.arange(12) @ hidden[:12]
    signal += 0.5 * hidden[0] * hidden[1] + 0.3 * hidden[4] ** 2 + rng.logistic(size=n_rows)
    edges = np.quantile(signal, np.linspace(0, 0.8, n_classes)[1:])
    columns = {}
    for at, values in enumerate(hidden):
        kinds = (
            lambda each: (50 + 12 * each).round(),
            lambda each: np.exp(each).round(2),
            lambda each: (each > 0.5) * 1.0,
            lambda each: pd.cut(each, [-np.inf, -1, 0, 0.7, 1.5, np.inf], labels=_LEVELS),
            lambda each: (7 + each).round(1),
        )
        columns[f"Marker {at}"] = pd.Series(kinds[at % 5](values)).mask(rng.random(n_rows) < 0.1 * (at % 3))
    return pd.DataFrame(
        {PATIENT: 100_000 + np.arange(n_rows), **columns, OUTCOME: edges.searchsorted(signal)}
    )


def followed(n_rows: int, n_variables: int, seed: int = 0) -> pd.DataFrame:
    """`patients` at twenty centres, followed for up to five years. A quarter of the events fall in the first."""
    frame, rng = patients(n_rows, n_variables, seed=seed), np.random.default_rng([seed, 1])
    days = np.where(frame[OUTCOME], 1_825 * rng.random(n_rows) ** 0.86, np.inf)
    seen = rng.uniform(200, 2_500, n_rows).clip(max=1_825)
    frame[PATIENT] += seed * n_rows
    centres = pd.Categorical.from_codes(rng.integers(20, size=n_rows), list("ABCDEFGHIJKLMNOPQRST"))
    return frame.assign(Centre=centres, Days=np.ceil(np.minimum(days, seen)), **{OUTCOME: 1 * (days <= seen)})


def lab_results(n_rows: int, n_patients: int, n_tests: int = 37) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    tests = pd.Categorical.from_codes(
        rng.integers(n_tests, size=n_rows), [f"Test{at}" for at in range(n_tests)]
    )
    return pd.DataFrame(
        {
            PATIENT: 100_000 + np.arange(n_rows) * n_patients // n_rows,
            "Hour": rng.uniform(0, 48, n_rows).round(2),
            "Test": tests,
            "Value": rng.lognormal(3, 1, n_rows).round(1),
        }
    )


def write_csv(frame: pd.DataFrame, path: Path) -> Path:
    table = pa.Table.from_pandas(frame, preserve_index=False)
    arrow_csv.write_csv(table, path, arrow_csv.WriteOptions(quoting_style="none"))
    return path


def _code(name: str, number: int) -> str:
    """Diagnoses come from several chapters."""
    return f"{'IEJNK'[number % 5] if name.startswith('Diagnosis') else name[0]}{number:03}"


def admissions(n_rows: int, seed: int = 0) -> pd.DataFrame:
    """44 variables, as in a hospital's billing export: counts, three diagnosis codes, and many categories."""
    rng = np.random.default_rng(seed)
    columns: dict[str, object] = {}
    signal = rng.logistic(size=n_rows)
    for at, effect in enumerate(np.linspace(0.4, 0, 8)):
        columns[f"Count {at}"] = counts = rng.negative_binomial(2, 1 / (1.3 + at), n_rows)
        signal += effect * np.sqrt(counts / (0.3 + at))
    # Each category's name, levels, how fast their shares fall off, and the spread of their effects.
    categories = [
        *((f"Diagnosis {at}", 700, 1.0, 0.3 / (at + 1)) for at in range(3)),
        *(
            (f"Service {at}", levels, 1.3, 0.2)
            for at, levels in enumerate((70, 26, 17, 17, 10, 8, 6, 4, 4, 3))
        ),
        *((f"Drug {at}", 4 - at % 3, 2.0 + at / 4, 0.1) for at in range(23)),
    ]
    for name, levels, skew, spread in categories:
        shares = np.arange(1.0, levels + 1) ** -skew
        codes = rng.choice(levels, n_rows, p=shares / shares.sum())
        columns[name] = pd.Categorical.from_codes(codes, [_code(name, at) for at in range(levels)])
        signal += spread * rng.normal(size=levels)[codes]
    signal += 0.6 * (columns["Service 1"] == "S001") * (columns["Count 0"] == 0)
    return pd.DataFrame({**columns, OUTCOME: (signal > np.quantile(signal, 0.88)).astype(int)})
