"""Starting and stopping a run's worker processes. They outlive the page and the server."""

import os
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import psutil

from engine.errors import DamagedFileError, InputError
from engine.execution import spares
from engine.store.files import read_json, write_json

# Each worker holds the cohort and the libraries in memory.
MAX_WORKERS = 8
_REASON = ".stopped"
FIRST_RUN = "The first run on a computer is slower, since Graftwise prepares its calculations as it goes."


def cluster_address() -> str | None:
    """The address of the Dask scheduler that the user has named, if any."""
    return os.environ.get("GRAFTWISE_CLUSTER", "").strip() or None


def start_workers(run_folder: Path, count: int) -> None:
    """With a cluster, one process here hands it the tasks."""
    if cluster_address():
        if find_spec("distributed") is None:
            raise InputError(
                'Running on a cluster needs Dask. In the Graftwise folder: pip install ".[cluster]"'
            )
        count = 1
    # Written now, so that its space is already taken if the disk fills.
    say_why_stopped(run_folder, "")
    compiling_sign(run_folder).unlink(missing_ok=True)
    listed = [entry for entry, _ in _living(run_folder)]
    new = [spares.take() for _ in range(count - len(listed))]
    listed += [[each.process.pid, each.token, str(run_folder.absolute())] for each in new]
    try:
        write_json(run_folder / "workers.json", listed)
    except OSError:
        # Unlisted, they could never be cancelled.
        for each in new:
            each.dismiss()
        raise
    for each in new:
        each.give(run_folder)


def waiting_sign(run_folder: Path, token: str) -> Path:
    """A file that exists while this worker waits for a core.

    Not named by its process id, since on Windows the listed process is only the worker's launcher.
    """
    return run_folder / f".waiting-{token}"


def compiling_sign(run_folder: Path) -> Path:
    """A file that exists if a worker has had to compile a kernel since the run was last started."""
    return run_folder / ".compiling"


def queued(run_folder: Path) -> bool:
    """Whether other runs hold every core."""
    tokens = [token for (_, token, _), _ in _living(run_folder)]
    return bool(tokens) and all(waiting_sign(run_folder, token).exists() for token in tokens)


def say_why_stopped(run_folder: Path, reason: str) -> None:
    """Overwritten in place, which needs no free space."""
    note = run_folder / _REASON
    with suppress(OSError), note.open("rb+" if note.exists() else "wb") as file:
        file.write(reason.encode().ljust(512))
        file.truncate()


def why_stopped(run_folder: Path) -> str:
    """Empty if its workers were killed from outside."""
    with suppress(OSError):
        return (run_folder / _REASON).read_text("utf-8", "replace").strip()
    return ""


def living_workers(run_folder: Path) -> list[psutil.Process]:
    return [process for _, process in _living(run_folder)]


def _living(run_folder: Path) -> Iterator[tuple[list[Any], psutil.Process]]:
    """A copy of a running study lists the original's workers, which are not its own."""
    with suppress(FileNotFoundError, DamagedFileError):
        for pid, token, folder in read_json(run_folder / "workers.json"):
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if process.cmdline()[-1:] == [token] and run_folder.samefile(folder):
                    yield [pid, token, folder], process


def stop_workers(run_folder: Path, reason: str = "It was cancelled.") -> None:
    """Killing is safe, and immediate: a task's result is either wholly written or absent."""
    if living := living_workers(run_folder):
        # First, so that whoever is waiting on the run finds it there.
        say_why_stopped(run_folder, why_stopped(run_folder) or reason)
        _kill(living)


def _kill(workers: list[psutil.Process]) -> None:
    # On Windows, a virtual environment's python.exe runs the real one as its child.
    for worker in list(workers):
        with suppress(psutil.Error):
            workers += worker.children(recursive=True)
    for worker in workers:
        with suppress(psutil.Error):
            worker.kill()
    psutil.wait_procs(workers, timeout=1.5)
