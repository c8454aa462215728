from benchmarks.coverage import measure


def test_the_coverage_simulation_finds_that_the_intervals_cover_the_truth():
    figures = measure(150, "strong signal", n_runs=6)
    assert [figure.runs for figure in figures] == [6, 6, 6]
    assert all(figure.covered >= 5 / 6 for figure in figures)
    assert all(0.05 < figure.width < 0.4 and abs(figure.bias) < figure.width for figure in figures)
    assert "150 patients, strong signal, recommended" in str(figures[-1])
