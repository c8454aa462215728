"""One patient's printable page. It needs no network and holds no script."""

import base64
from datetime import datetime
from importlib.resources import files

import jinja2
import numpy as np

from engine.bedside.answer import NOT_A_DEVICE, NOT_CAUSES, Answer
from engine.bedside.examples import MADE_UP
from engine.bedside.wording import in_hundred, spelt
from engine.figures.over_time import stacked_curve
from engine.figures.patient import icon_array, waterfall_steps


def summary_page(answer: Answer, study_name: str, synthetic: bool, made_up: bool = False) -> bytes:
    bedside = answer.bedside
    steps = waterfall_steps(answer.why, bedside.predictor.variables, answer.row)
    levels = np.array([(step.start, step.end) for step in steps])
    entered = {
        field.label: spelt(field, value)
        for field in bedside.fields
        if (value := answer.values.get(field.name)) is not None
    }
    template = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(
        files(__package__).joinpath("summary.html").read_text("utf-8")
    )
    return template.render(
        answer=answer,
        study=study_name,
        synthetic=synthetic,
        example=MADE_UP if made_up else None,
        risk=in_hundred(answer.risk).capitalize(),
        icons=icon_array(answer.risk),
        steps=steps,
        curve=_curve(answer),
        left=min(levels.min(), 0),
        reach=max(levels.max(), 0.01) - min(levels.min(), 0),
        entered=entered,
        made=datetime.now(),
        not_causes=NOT_CAUSES,
        not_a_device=NOT_A_DEVICE,
    ).encode()


def _curve(answer: Answer) -> str | None:
    """The stacked curve as SVG in base 64."""
    if answer.curves is None:
        return None
    # Matplotlib is slow to import, and only a curve needs it.
    from engine.figures.printing import image

    chart = stacked_curve(answer.curves, answer.row).update_layout(height=220)
    return base64.b64encode(image(chart, "svg")).decode()
