"""The order in which a worker tries a run's pending tasks. It changes no result."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from engine.store.jobs import PaperJob, job_keyed
from engine.validation.tasks import Task

# A repeat and a fold.
Place = tuple[int | None, int | None]


def in_turn(pending: list[Task], done: Counter[Place]) -> Iterator[Task]:
    """Method by method, starting with the folds that this worker has `done` most, since it shares their work."""
    keys = {task.method for task in pending}
    for key, tasks in groupby(pending, lambda task: task.method):
        # A job that needs a method's final model waits until that is validated.
        if not ((job := job_keyed(key)).needs_final_model and job.method in keys):
            yield from sorted(tasks, key=lambda task: -done[task.repeat, task.fold])


def for_a_command(pending: list[Task], plan: list[Task]) -> list[Task]:
    """Nobody watches a command's first search, so the quickest methods lead.

    A paper's protocol is one long task, which goes ahead of its method's folds so that no core waits for it.
    """
    last = {task.method: at for at, task in enumerate(plan)}
    papers = {key: job.method for key in last if isinstance(job := job_keyed(key), PaperJob)}
    turns = last | {key: last.get(method, 0) - 0.5 for key, method in papers.items()}
    return sorted(pending, key=lambda task: turns[task.method])
