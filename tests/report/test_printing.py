"""A printed figure holds the numbers and words of the one on the screen."""

import io
from xml.etree import ElementTree

import numpy as np
import plotly.graph_objects as go
import pytest
from PIL import Image

from engine.figures.performance import forest
from engine.figures.printing import image
from engine.figures.printing.canvas import printed
from engine.figures.printing.values import number
from engine.figures.style import axis, figure, share_grid


def texts(chart, title=""):
    return {
        "".join(each.itertext())
        for each in ElementTree.fromstring(image(chart, "svg", title)).iterfind(".//{*}text")
    }


@pytest.mark.parametrize("copied", [lambda chart: chart, go.Figure], ids=["as made", "copied"])
def test_a_forest_plot_keeps_its_points_intervals_order_and_rule(copied):
    (axes,) = printed(copied(forest(["Age", "Urea"], [(2, 1.5, 3), (4, 3, 9)], "Ratio", 1, log=True))).axes
    bars, points = axes.collections
    np.testing.assert_allclose(points.get_offsets(), [[2, 0], [4, 1]])
    np.testing.assert_allclose(bars.get_segments(), [[[1.5, 0], [3, 0]], [[3, 1], [9, 1]]])
    assert [label.get_text() for label in axes.get_yticklabels()] == ["Age", "Urea"]
    assert (axes.yaxis_inverted(), axes.get_xscale()) == (True, "log")
    assert axes.get_xlim()[0] <= 1 < 9 <= axes.get_xlim()[1]


@pytest.mark.parametrize(
    ("mode", "corners"),
    [("group", [(-0.4, 0), (0.6, 0), (1, 0), (0, 0)]), ("stack", [(-0.4, 0), (0.6, 0), (0.6, 2), (-0.4, 1)])],
)
def test_bars_stand_beside_or_on_those_of_their_category(mode, corners):
    bars = [go.Bar(x=["A", "B"], y=[1, 2]), go.Bar(x=["B", "A"], y=[3, 4])]
    (axes,) = printed(figure(bars, barmode=mode)).axes
    np.testing.assert_allclose([bar.get_xy() for bar in axes.patches], corners, atol=1e-12)
    assert [bar.get_height() for bar in axes.patches] == [1, 2, 3, 4]


def test_users_text_stays_text():
    hostile = r"$\frac{1$ <img src=x> & 肝"
    assert {hostile, "Synthetic data", "25%"} <= texts(
        share_grid([[0.25]], [hostile], ["All"]), "Synthetic data"
    )


def test_a_png_has_300_dots_an_inch_and_an_svg_is_the_same_each_time():
    chart = figure([go.Scatter(y=[0, 0.5, 1], line_shape="hv")], yaxis=axis(tickformat=".0%"))
    png = Image.open(io.BytesIO(image(chart, "png")))
    assert (png.width, round(png.info["dpi"][0])) == (1950, 300)
    assert image(chart, "svg") == image(chart, "svg")
    assert "100%" in texts(chart)


@pytest.mark.parametrize(
    ("value", "spec", "text"),
    [
        (0.2, ".2~%", "20%"),
        (0.005, ".2~%", "0.5%"),
        (1, ".2~%", "100%"),
        (0, ".2~%", "0%"),
        (1200.0, ",", "1,200"),
    ],
)
def test_ticks_are_spelt_as_d3_spells_them(value, spec, text):
    assert number(value, spec) == text
