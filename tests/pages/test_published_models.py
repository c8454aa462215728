import math

import pytest
from streamlit.testing.v1 import AppTest

from engine.studies import library
from engine.studies.imported import imported_models


def screen():
    from engine.studies.imported import imported_models
    from pages.patient_panels.adding_models import add_model_panel
    from pages.patient_panels.imported_panel import imported_panel
    from pages.state import session

    study = session.current_study()
    if models := imported_models(study):
        imported_panel(study, *models.values())
    else:
        add_model_panel(study)


def type_in(tab, texts):
    for box in tab.text_input:
        if box.label in texts:
            box.set_value(texts[box.label])


def test_a_logistic_model_is_typed_in_as_odds_ratios_and_gives_its_risk():
    study, tab = library.new_study("Printed"), AppTest.from_function(screen, default_timeout=60)
    tab.query_params["study"] = study.id
    line = {"Variable": "Age", "Coefficient": "1,5", "Minus": "50", "Per": "10"}
    type_in(tab.run(), {"Name of the model": "Printed", "It predicts": "death", **line})
    tab.checkbox[0].check()
    tab.button[-1].click().run()
    assert "intercept" in tab.error[0].value

    type_in(tab, {"Intercept": "−2"})
    tab.button[-1].click().run()
    (model,) = imported_models(study).values()
    assert model.form.predictor.terms[0].slope == pytest.approx(math.log(1.5) / 10)

    tab.session_state["imported-tab"] = "One patient"
    type_in(tab.run(), {"Age": "70"})
    tab.session_state["imported-tab"] = "One patient"
    # Odds of exp(-2) x 1.5².
    assert tab.run().header[0].value == "About 23 in 100"
