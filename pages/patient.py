"""One patient's risk, and why."""

import streamlit as st

from engine.explain.assessment import assess
from engine.explain.shapley import explain
from engine.explain.wording import in_hundred
from engine.figures.patient import waterfall
from engine.models.catalogue import BASELINE
from engine.validation.comparison import recommend
from pages.components import loaded, running
from pages.components.charts import chart
from pages.components.heading import first, heading
from pages.components.patient_form import new_patient, patient_form
from pages.components.text import literal

study = heading("Patient", "Decision support for research and review. It is not an approved medical device.")
run = running.shown_run(study)
cohort = run.description
results = {result.method.name: result for result in loaded.results(run) if result.method.name != BASELINE}
if not results:
    first("No model has been validated yet.", "compare", "See the run's progress")
chosen = recommend(list(results.values()))
recommended = chosen and chosen.result.method.name

left, right = st.columns([5, 6], gap="large")
with left:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox(
            "Model",
            list(results),
            index=list(results).index(recommended) if recommended else 0,
            format_func=lambda name: (
                results[name].method.label + (" (recommended)" if name == recommended else "")
            ),
        )
        st.button("New patient", on_click=new_patient, icon=":material/restart_alt:")
    predictor = loaded.predictor(run, name)
    assessed = assess(predictor, patient_form(predictor.variables, study.id))

with right:
    row, warnings = assessed.rows[0], assessed.warnings[0]
    coverage = predictor.coverage(assessed.rows)[0]
    if coverage < max(predictor.least_coverage, 1e-6):
        st.info("Enter the patient's values. The most influential come first, and the rest may stay empty.")
        st.progress(max(0.0, coverage / max(predictor.least_coverage, 1e-6)), "Enough to give a risk")
        st.stop()
    if assessed.refused[0]:
        st.error(literal("\n".join(warnings)), title="No risk can be given")
        st.stop()
    probabilities = assessed.probabilities[0]
    with st.container(border=True, gap="xsmall"):
        st.markdown(literal(f"Risk of {cohort.event_label}"))
        st.header(in_hundred(probabilities[cohort.event]).capitalize(), anchor=False)
        st.markdown(f"Cohort: {in_hundred(cohort.event_rate, about=False)}")
        if len(cohort.classes) > 2:
            st.caption(
                literal(
                    "; ".join(
                        f"{each}: {in_hundred(p)}"
                        for each, p in zip(cohort.classes, probabilities, strict=True)
                    )
                )
            )
    if not results[name].auroc.low > 0.5:
        st.warning("In validation this model was not clearly better than chance. Do not rely on this risk.")
    for warning in [*cohort.warnings, *warnings]:
        st.warning(literal(warning))
    st.subheader("Why", anchor=False)
    with st.skeleton(height=420):
        chart(
            waterfall(explain(predictor, row), predictor.variables, row),
            "SHAP waterfall of this patient's risk",
        )
    st.caption(
        "SHAP values, in patients per 100. They add up to the risk, and describe the model: changing a value "
        "by treatment need not change the outcome."
    )
