import numpy as np
import pytest

from engine.additive.form import CalibrationStep, LinearPredictor, Term
from engine.bedside.portable.model_file import CheckCase
from engine.bedside.portable.scoring import score_rows
from engine.bedside.portable.typed import TypedModel, typed_model_file
from engine.report.documents.calculator import calculator_page

MARKUP = "</script><img src=x> A"
TERMS = [
    {"variable": "Creatinine", "unit": "mg/dL", "enters": "natural log", "coefficient": 0.9},
    {"variable": "Age", "enters": "1 if over", "at": 60, "coefficient": 0.3},
    *(
        {"variable": MARKUP, "enters": "category", "at": at, "coefficient": len(at) / 4}
        for at in ("a", "<b>")
    ),
]
BENT = Term(
    column=1,
    transform="asinh",
    centre=50,
    scale=12,
    slope=-0.2,
    knots=(-1, 0, 1),
    cubics=(0.1, -0.2, 0.1),
    missing=0.1,
)


def models():
    """Between them, every part of the form: a spline, a stored calibration, two causes and a changing effect."""
    common = {"name": "Synthetic", "event": "death", "terms": TERMS}
    logistic = typed_model_file(TypedModel(**common, kind="logistic", intercept=-2))
    predictor = logistic.form.predictor.changed(terms=[*logistic.form.predictor.terms, BENT])
    step = CalibrationStep(slope=0.8, offset=-0.1, softening=0.002, floor=0.001)
    yield logistic.changed(form=logistic.form.changed(predictor=predictor).calibrated(step)).with_checks()
    survival = [(1, 0.95), (3, 0.9), (6, 0.8)]
    cox = typed_model_file(TypedModel(**common, kind="cox", survival=survival, horizon=4, unit="years"))
    (cause,), fading = cox.form.causes, LinearPredictor(terms=[BENT], by_interval=(1, 0.2, -0.5))
    causes = [cause.changed(predictors=[*cause.predictors, fading]), cause.changed(name="Transplant")]
    yield cox.changed(form=cox.form.changed(causes=causes)).with_checks()


def test_the_calculator_gives_pythons_risks_on_a_phone(visit, tmp_path):
    phone, path, rng = visit("about:blank", 375, 667), tmp_path / "calculator.html", np.random.default_rng(0)
    page = phone.page
    page.set_default_timeout(10_000)
    for model in models():
        path.write_bytes(calculator_page(model))
        page.goto(path.as_uri())
        assert page.locator("#risk").inner_text() == "No risk yet"
        page.get_by_label("Unit of Creatinine").select_option("µmol/L")
        for micromoles, age in ((88, 60), (310.5, 24), (45, 83), (0, 50), (9000, 50)):
            level = int(rng.integers(2))
            page.get_by_label("Creatinine", exact=True).fill(f"{micromoles}".replace(".", ","))
            page.get_by_label("Age").fill(str(age))
            page.get_by_label(MARKUP).select_option(str(level))
            expected = score_rows(model, np.array([[micromoles / 88.4, age, level]])).risks[0]
            shown = float(page.locator("#risk").get_attribute("data-risk"))
            assert shown == pytest.approx(expected, abs=1e-8, nan_ok=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert page.evaluate("localStorage.length + sessionStorage.length + document.cookie.length") == 0

    path.write_bytes(calculator_page(model.changed(checks=[CheckCase(values=(1, 50, 0), risk=0.99)])))
    page.goto(path.as_uri())
    assert page.get_by_text("has not passed its own checks").is_visible()
    assert not page.locator("main").is_visible()
    assert set(phone.requests) == {path.as_uri()}


def test_the_usual_range_keeps_the_digits_that_tell_its_ends_apart(visit, tmp_path):
    page, path, model = visit("about:blank").page, tmp_path / "calculator.html", next(models())
    creatinine, age, *rest = model.inputs
    inputs = [creatinine.changed(usual=(0.8, 1, 1.5)), age.changed(usual=(1995, 1996, 2001)), *rest]
    path.write_bytes(calculator_page(model.changed(inputs=inputs)))
    page.goto(path.as_uri())
    page.get_by_label("Unit of Creatinine").select_option("µmol/L")
    assert page.get_by_label("Creatinine", exact=True).get_attribute("placeholder") == "Usually 71 to 133"
    assert page.get_by_label("Age").get_attribute("placeholder") == "Usually 1995 to 2001"
