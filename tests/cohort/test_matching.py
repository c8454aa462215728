import numpy as np
import pytest

from engine.cohort.new_data.matching import borne_out


def people(rng, n_rows):
    """Age, sex, a blood group, and five results."""
    fixed = [rng.normal(58, 12, n_rows).round(), rng.integers(2, size=n_rows), rng.integers(4, size=n_rows)]
    return np.column_stack([*fixed, rng.lognormal(size=(n_rows, 5)).round(2)])


def matched(earlier, later, n_pairs):
    return borne_out(earlier, later, np.tile(np.arange(n_pairs)[:, None], 2), [2])


@pytest.mark.parametrize("n_pairs", [0, 3, 40, 400])
def test_strangers_with_the_same_numbers_are_seldom_taken_for_one_patient(n_pairs):
    rng = np.random.default_rng(n_pairs)
    assert sum(matched(people(rng, 400), people(rng, 400), n_pairs).any() for _ in range(30)) <= 1


@pytest.mark.parametrize("n_pairs", [8, 400])
def test_patients_who_return_a_year_older_with_new_results_are_known(n_pairs):
    rng = np.random.default_rng(1)
    earlier, later = people(rng, 400), people(rng, 400)
    later[:n_pairs, :3] = earlier[:n_pairs, :3] + [1, 0, 0]
    assert matched(earlier, later, n_pairs).all()


def test_records_exported_again_are_told_from_strangers_in_the_same_file():
    rng = np.random.default_rng(2)
    earlier, later = people(rng, 400), people(rng, 400)
    later[:150, 1:] = earlier[:150, 1:]
    assert np.flatnonzero(matched(earlier, later, 400)).tolist() == list(range(150))
