"""Starting and stopping a run's worker processes. They outlive the page and the server."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import psutil

import engine
from engine.errors import InputError
from engine.studies.files import read_json, write_json

# Each worker holds the cohort and the libraries in memory.
MAX_WORKERS = 8
_REASON = ".stopped"
# The workers fill the cores between them, so none may start threads of its own.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


def cluster() -> str | None:
    """The address of the Dask scheduler that the user has named, if any."""
    return os.environ.get("GRAFTWISE_CLUSTER", "").strip() or None


def start_workers(run_folder: Path, count: int) -> None:
    """With a cluster, one process here hands it the tasks."""
    if cluster():
        if find_spec("distributed") is None:
            raise InputError('Running on a cluster needs Dask: pip install "graftwise[cluster]"')
        count = 1
    # Written now, so that its space is already taken if the disk fills.
    say_why_stopped(run_folder, "")
    # The engine's own folder, since `streamlit run app.py` works without installing it.
    search_path = [str(Path(engine.__file__).parent.parent), os.environ.get("PYTHONPATH", "")]
    environment = {**os.environ, **_ONE_THREAD, "PYTHONPATH": os.pathsep.join(filter(None, search_path))}
    detached: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        detached = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
    started = living_workers(run_folder)
    for _ in range(count - len(started)):
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "engine.studies.worker", str(run_folder)],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            **detached,
        )
        started.append(psutil.Process(child.pid))
        threading.Thread(target=child.wait, daemon=True).start()
    try:
        write_json(run_folder / "workers.json", [each.pid for each in started])
    except OSError:
        # Unlisted, they could never be cancelled.
        _kill(started)
        raise


def waiting_sign(run_folder: Path, pid: int) -> Path:
    """A file that exists while this worker waits for a core."""
    return run_folder / f".waiting-{pid}"


def queued(run_folder: Path) -> bool:
    """Whether other runs hold every core."""
    living = living_workers(run_folder)
    return bool(living) and all(waiting_sign(run_folder, worker.pid).exists() for worker in living)


def say_why_stopped(run_folder: Path, reason: str) -> None:
    """Overwritten in place, which needs no free space."""
    note = run_folder / _REASON
    with suppress(OSError), note.open("rb+" if note.exists() else "wb") as file:
        file.write(reason.encode().ljust(512))
        file.truncate()


def why_stopped(run_folder: Path) -> str:
    """Empty if the run was cancelled, or its workers were killed."""
    with suppress(OSError):
        return (run_folder / _REASON).read_text("utf-8", "replace").strip()
    return ""


def living_workers(run_folder: Path) -> list[psutil.Process]:
    """The command line tells a worker from a later process that was given the same number."""
    living = []
    with suppress(FileNotFoundError):
        for pid in read_json(run_folder / "workers.json"):
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                module, folder = ["", "", *process.cmdline()][-2:]
                if module == "engine.studies.worker" and run_folder.samefile(folder):
                    living.append(process)
    return living


def stop_workers(run_folder: Path) -> None:
    """Killing is safe, and immediate: a task's result is either wholly written or absent."""
    _kill(living_workers(run_folder))


def _kill(workers: list[psutil.Process]) -> None:
    # On Windows, a virtual environment's python.exe runs the real one as its child.
    for worker in list(workers):
        with suppress(psutil.Error):
            workers += worker.children(recursive=True)
    for worker in workers:
        with suppress(psutil.Error):
            worker.kill()
    psutil.wait_procs(workers, timeout=1.5)
