"""One worker process. Workers share out a run's tasks by locking each before they start it.

Unless it is a spare, it imports heavy libraries only once a core is free, so a run that waits its turn
takes little memory.
"""

import errno
import gc
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import psutil
from filelock import FileLock, Timeout
from joblib import cpu_count

from engine.errors import InputError
from engine.execution import spares, workers
from engine.store.files import home, private_folder, write_json

if TYPE_CHECKING:
    from engine.store.run import StoredRun

_POLL_SECONDS = 0.05
_LIBRARIES = ("engine.execution.fitting", "skops.io")


def work(run: StoredRun, before_task: Callable[[], None] = lambda: None, watched: bool = True) -> None:
    """Until nothing is pending. A dead worker's locks fall open, so its task is taken up again.

    The plan's order suits a run that is `watched` on the dashboard. A command's own worker departs from it.
    """
    while run.pending():
        with _core(run.folder):
            _do_free_tasks(run, before_task, watched)
        if run.pending():
            time.sleep(_POLL_SECONDS)


def _do_free_tasks(
    run: StoredRun, before_task: Callable[[], None] = lambda: None, watched: bool = True
) -> None:
    from engine.execution.fitting import carry_out
    from engine.execution.order import Place, for_a_command, in_turn
    from engine.models.sharing import sharing
    from engine.models.warm_up import on_compiling

    done = Counter[Place]()
    with sharing(), on_compiling(workers.compiling_sign(run.folder).touch):
        while True:
            before_task()
            run.reload()
            pending = run.pending() if watched else for_a_command(run.pending(), run.tasks)
            with _first_free(in_turn(pending, done), lambda task: run.path(task, "lock")) as task:
                if task is None:
                    return
                if run.task_record(task) is None:
                    # Written last: this file is what makes the task finished.
                    write_json(run.path(task, "json"), carry_out(run, task))
                    done[task.repeat, task.fold] += 1


@contextmanager
def _core(run_folder: Path) -> Iterator[None]:
    """There is one lock for each core, shared by every run, so that runs queue and do not swamp the machine."""
    cores = private_folder(home() / "cores")
    sign = workers.waiting_sign(run_folder, os.environ.get(spares.TOKEN, ""))
    while True:
        with _first_free(range(cpu_count()), lambda core: cores / f"{core}.lock") as core:
            if core is not None:
                sign.unlink(missing_ok=True)
                yield
                return
        sign.touch()
        time.sleep(2 * _POLL_SECONDS)


@contextmanager
def _first_free[Item](items: Iterable[Item], lock_of: Callable[[Item], Path]) -> Iterator[Item | None]:
    with ExitStack() as held:
        free = None
        for item in items:
            with suppress(Timeout):
                held.enter_context(FileLock(lock_of(item), timeout=0))
                free = item
                break
        yield free


def _opened(run_folder: Path) -> StoredRun:
    from engine.store.run import StoredRun

    return StoredRun(run_folder)


def main(run_folder: Path) -> bool:
    """Whether it got to the end of the work."""
    try:
        if address := workers.cluster_address():
            from engine.execution.cluster import drive

            drive(run := _opened(run_folder), address)
        else:
            with _core(run_folder):
                _do_free_tasks(run := _opened(run_folder))
        work(run)
        return True
    except InputError as error:
        workers.say_why_stopped(run_folder, str(error))
    except OSError as error:
        workers.say_why_stopped(run_folder, f"{os.strerror(error.errno or errno.EIO)}.")
    except Exception as error:
        # Its type only, since a library's message can quote a patient's values.
        workers.say_why_stopped(run_folder, f"A worker stopped with {type(error).__name__}.")
    return False


def serve(run_folder: Path) -> NoReturn:
    """Ends at once, under the lock that starts workers, or work added as it wound down would wait in vain."""
    while main(run_folder):
        with FileLock(run_folder / "start.lock"):
            if not _opened(run_folder).pending():
                os._exit(0)
    os._exit(1)


if __name__ == "__main__":
    # Behind the dashboard, so that its pages stay quick during a run.
    psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", max(10, psutil.Process().nice())))
    gc.set_threshold(spares.RARE_COLLECTION)
    for library in _LIBRARIES if spares.AHEAD in sys.argv else ():
        # One that cannot be loaded fails only the methods that use it, when they do.
        with suppress(Exception):
            import_module(library)
    if folder := sys.stdin.buffer.read():
        serve(Path(os.fsdecode(folder)))
