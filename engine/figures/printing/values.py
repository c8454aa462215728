"""Plotly's colours, dashes, labels and arrays in matplotlib's terms."""

import base64
import html
import re
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap

PIXELS_AN_INCH = 110
POINTS = 72 / PIXELS_AN_INCH
"""Points to a pixel."""
INK = "#17272E"

_DASHES = {"dot": ":", "dash": "--", "longdash": "--", "dashdot": "-.", "longdashdot": "-."}


def given(value: Any, default: Any) -> Any:
    return default if value is None else value


def array(values: Any) -> np.ndarray:
    """Gaps become NaN. A figure that has been copied holds its numbers packed as base64."""
    if isinstance(values, dict):
        flat = np.frombuffer(base64.b64decode(values["bdata"]), values["dtype"])
        return flat.reshape([int(size) for size in values.get("shape", "-1").split(",")]).astype(float)
    found = np.asarray(values)
    if found.dtype.kind in "UM" or any(isinstance(each, str) for each in found.flat):
        return found
    return found.astype(float)


def colour(spec: Any) -> Any:
    if isinstance(spec, str) and spec.startswith("rgb"):
        red, green, blue, *alpha = map(float, re.findall(r"[\d.]+", spec))
        return (red / 255, green / 255, blue / 255, *alpha)
    return spec


def colour_map(scale: Any) -> Any:
    stops = [(float(at), colour(each)) for at, each in scale or ()]
    return LinearSegmentedColormap.from_list("", stops) if stops else "cividis"


def line_options(line: Any, default: Any) -> dict[str, Any]:
    return {
        "color": colour(line.color or default),
        "linewidth": POINTS * given(line.width, 2),
        "linestyle": _DASHES.get(line.dash, "-"),
    }


def words(label: Any) -> str:
    """A label without Plotly's tags. Users' own angle brackets arrive escaped, and so are kept."""
    lines = re.sub(r"<br\s*/?>", "\n", str(given(label, "")))
    return html.unescape(re.sub(r"</?[a-z][^>]*>", "", lines))


def number(value: float, spec: str) -> str:
    """By a d3 format, in which "~" drops trailing zeros."""
    text = format(round(value) if spec.endswith("d") else value + 0.0, spec.replace("~", ""))
    trimmed = "~" in spec or spec == ","
    return re.sub(r"\.?0*(%?)$", r"\1", text, count=1) if trimmed and "." in text else text
