from benchmarks.crowd import PEOPLE, crowd, long_run, synthetic_study
from engine.execution.worker import work
from engine.studies.in_use import freeze


def test_twenty_people_each_get_their_own_patients_risk_during_a_run(server):
    study = synthetic_study(200, 3, methods=["logistic"], validation={"folds": 2, "repeats": 1})
    work(first := study.prepare())
    freeze(first, "logistic", "Ward model")
    run = long_run(study)
    link = f"{server.url}/?token={server.token}"
    screens = crowd(link, study, PEOPLE, 1)
    assert run.progress().state == "running"
    run.cancel()
    assert [screen.errors for screen in screens] == [[]] * PEOPLE
    risks = [screen.risk for screen in screens]
    assert None not in risks
    assert len(set(risks)) > PEOPLE / 2
    assert [screen.risk for screen in crowd(link, study, 1, 1)] == risks[:1]
    assert server.outbound == []
