import numpy as np
import pandas as pd
from hypothesis import given, settings, strategies as st

from tests.cohort.exports import built

rows = st.tuples(
    st.integers(0, 25), st.none() | st.integers(18, 90), st.sampled_from(["Died", "Lived", None])
)


@settings(max_examples=20)
@given(st.lists(rows, max_size=40), st.integers(18, 60))
def test_every_row_is_kept_with_its_own_values_and_patient_or_counted_out(drawn, youngest):
    enough = [(100 + at, 61 + at * 7 % 13, ("Died", "Lived")[at % 2]) for at in range(20)]
    frame = pd.DataFrame(drawn + enough, columns=["id", "Age", "y"], index=range(2, len(drawn) + 22))
    cohort = built(
        frame,
        patient="id",
        known=["Age"],
        filters=[{"column": "Age", "low": youngest}],
        outcome={"column": "y", "event": "Died"},
    )
    metadata, kept = cohort.metadata, frame[(frame["Age"] >= youngest) & frame["y"].notna()]
    assert cohort.row.tolist() == kept.index.tolist()
    assert cohort.X[:, metadata.names.index("Age")].tolist() == kept["Age"].tolist()
    assert (cohort.y == metadata.event).tolist() == (kept["y"] == "Died").tolist()
    np.testing.assert_array_equal(pd.factorize(cohort.groups)[0], pd.factorize(kept["id"])[0])
    counts = [stage.rows for stage in metadata.flow]
    assert counts == sorted(counts, reverse=True)
    assert (counts[0], counts[-1], metadata.patients) == (len(frame), len(kept), kept["id"].nunique())
