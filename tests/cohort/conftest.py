import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def patients():
    """200 patients with two harmless variables, of whom every fourth died."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": [f"P{number}" for number in range(200)],
            "Age": rng.uniform(18, 80, 200).round(1),
            "Sex": rng.choice(["F", "M"], 200),
            "y": (np.arange(200) % 4 == 0).astype(int),
        }
    )
