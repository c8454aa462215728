from benchmarks.coverage import measure


def test_the_coverage_simulation_measures_each_method_and_the_recommended_one():
    figures = measure(150, "strong signal", n_runs=2)
    assert [figure.runs for figure in figures] == [2, 2, 2]
    assert all(0.05 < figure.width < 0.4 and abs(figure.bias) < figure.width for figure in figures)
    assert "150 patients, strong signal, recommended" in str(figures[-1])
