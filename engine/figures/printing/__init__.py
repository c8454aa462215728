"""The screens' Plotly figures as SVG and PNG files, drawn by matplotlib so that no browser is needed."""

from engine.figures.printing.canvas import PRINTED_INCHES, image

__all__ = ["PRINTED_INCHES", "image"]
