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
    clinician.sees("The searches agree on")
    study.latest_run.wait()
    clinician.sees("How each method searched")
    clinician.settle()
    assert clinician.chart("How often each variable was chosen")[0]["type"] == "heatmap"
    names = [trace["name"] for trace in clinician.chart("Convergence of Ant colony")]
    assert names[:2] == ["Round 1", "Random search"]
    assert clinician.chart("How agreement grows")[-1]["name"] == "By chance"

    clinician.go_to("Published methods")
    clinician.sees("of 1 method")
    clinician.tab("Ant colony")
    clinician.sees("Pheromone map")
    assert len(clinician.chart("Five rounds of convergence")) == 5
    clinician.tab("Particle swarm")
    assert "Paper's protocol" not in clinician.text
    clinician.click("Run its experiments")
    clinician.sees("The swarm on the error surface")
    clinician.sees("LLS-SVR + plain PSO")
    # Though its method is not among the study's.
    clinician.sees("Both figures are from your patients")
    study.latest_run.wait()

    clinician.tab("Mix and match")
    clinician.choose("Balancing", "SMOTE")
    clinician.choose("Classifier", "Naive Bayes")
    clinician.click("Validate")
    clinician.page.get_by_role("heading", name="Compare models").wait_for()
    run = studies()[0].latest_run
    assert (run.wait().state, run.failures()) == ("finished", {})
    mixed = run.results()[-1]
    assert mixed.method.balancing == "smote"
    clinician.sees("Look closer at")
    clinician.settle()
    assert re.search(rf"{re.escape(mixed.method.label)}\s+{re.escape(str(mixed.auroc))}", clinician.text)
