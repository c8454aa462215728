"""A run as its study hands it out."""

from pathlib import Path

from engine.execution.scheduler import ScheduledRun
from engine.store.results import RunResults


class Run(ScheduledRun, RunResults):
    """One recipe's cohort, folds and tasks, to be started and read. Get one from `prepare_study` or a `Study`.

    Its state is all on disk, so a run goes on when its caller ends, and `start` resumes one that stopped.

    Parameters
    ----------
    folder : Path
        The folder of the run, or of a frozen model.
    study_folder : Path
        The folder of the study that holds it.

    Attributes
    ----------
    recipe : Recipe
        The settings that it was run with.
    cohort : Cohort
        The patients, variables and outcome. `metadata` describes them without reading them.
    splits : ndarray of shape (repeats, rows)
        The fold in which each row is held out.
    methods : list of Method
        The recipe's methods, after the baseline and any clinical score.
    tasks : list of Task
        Every fit in its plan.

    Examples
    --------
    >>> from engine.recipe import Recipe
    >>> from engine.studies.start import prepare_study
    >>> from sklearn.datasets import load_breast_cancer
    >>> load_breast_cancer(as_frame=True).frame.iloc[::3, -6:].to_csv("export.csv", index=False)
    >>> outcome = {"column": "target", "event": "0"}
    >>> recipe = Recipe(source={"path": "export.csv"}, outcome=outcome, methods=["logistic"])
    >>> run = prepare_study(recipe, data_folder=".", out="study")
    >>> [method.name for method in run.methods], run.progress().done
    (['baseline', 'logistic'], 0)

    `engine.studies.answers` goes on from here, with `run.start()` and `run.wait()`.
    """

    def __init__(self, folder: Path, study_folder: Path) -> None:
        super().__init__(folder)
        self.study_folder = study_folder
