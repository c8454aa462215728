"""A model file as pages that need no network: the calculator, and the points chart for printing."""

import base64
import hashlib
import json
from importlib.resources import files

import jinja2

from engine.bedside.answer import NOT_A_DEVICE, NOT_CAUSES
from engine.bedside.portable.model_file import ModelFile
from engine.report.exhibits.written import ValidatedChart


def _text(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _page(name: str, model: ModelFile, **fields: object) -> bytes:
    template = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(_text(name))
    return template.render(model=model, not_a_device=NOT_A_DEVICE, **fields).encode()


def calculator_page(model: ModelFile) -> bytes:
    """Its policy lets only its own script run, and forbids every request."""
    script = _text("calculator.js")
    data = json.dumps(model.as_data(), ensure_ascii=False, separators=(",", ":"))
    return _page(
        "calculator.html",
        model,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # A variable's name must not be able to close the element that holds it.
        data=data.replace("<", "\\u003c"),
        not_causes=NOT_CAUSES,
    )


def points_page(model: ModelFile, validated: ValidatedChart) -> bytes:
    return _page("points.html", model, chart=validated.chart, cost=validated.cost, zip=zip)
