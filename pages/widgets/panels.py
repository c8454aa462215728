"""Showing what a paper's experiments found."""

from engine.figures.panels import as_exhibit
from engine.papers.findings import AnyFinding
from pages.widgets.exhibits import show


def show_panels(panels: list[AnyFinding]) -> None:
    show(*map(as_exhibit, panels))
