import re

from engine.demos import DEMOS
from engine.studies.library import studies


def test_a_demo_shows_where_searches_agree_a_papers_experiments_and_a_mixed_method(clinician):
    study = DEMOS["icu-paper"].create()
    cheap = {"methods": ["aco-knn", "random-knn"], "validation": {"folds": 2, "repeats": 1}}
    study.edit(lambda recipe: recipe.changed(**cheap))
    clinician.page.reload()
    clinician.click("Open", exact=True)
    clinician.click("Run")
    clinician.sees("Synthetic data")
    clinician.sees("Where the searches agree")
    # Opened while the run may still be going, and its end must not close it.
    clinician.tick("Where the searches agree")
    study.latest_run.wait()
    clinician.page.get_by_text("fits done").wait_for(state="detached")
    clinician.settle()
    assert clinician.chart("in which each search chose")[0]["type"] == "heatmap"

    clinician.go_to("Published methods")
    clinician.sees("of 1 methods")
    clinician.tab("Lung")
    clinician.sees("Pheromone map")
    assert len(clinician.chart("Five rounds of convergence")) == 5
    clinician.tab("Intensive care")
    clinician.click("Run its experiments")
    clinician.sees("The swarm on the error surface")
    clinician.sees("LLS-SVR + plain PSO")
    study.latest_run.wait()

    clinician.tab("Mix and match")
    clinician.choose("Balancing", "SMOTE")
    clinician.choose("Classifier", "Naive Bayes")
    clinician.click("Validate")
    clinician.sees("Is it better than what you use")
    run = studies()[0].latest_run
    assert (run.wait().state, run.failures()) == ("finished", {})
    mixed = run.results()[-1]
    assert mixed.method.balancing == "smote"
    clinician.sees(mixed.method.label)
    clinician.settle()
    assert re.search(rf"{re.escape(mixed.method.label)}\s+{re.escape(str(mixed.auroc))}", clinician.text)
