"""Worker processes that have no run yet. Importing takes them seconds, which is best spent before Run is pressed."""

import os
import secrets
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import engine

MODULE, AHEAD, TOKEN = "engine.execution.worker", "--ahead", "GRAFTWISE_WORKER"
# An idle one holds about 250 MB of libraries.
MOST_SPARES = 2
# Importing makes millions of lasting objects, and at Python's usual threshold the collector keeps visiting them.
RARE_COLLECTION = 200_000
# The workers fill the cores between them, so none may start threads of its own.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)

_ready: list[Spare] = []
_lock = threading.Lock()
_renewing = threading.Event()


class Spare:
    """It reads a run's folder from its input, and ends if that closes empty, as when its parent dies.

    The `token` on its command line tells it from a later process that was given the same number.
    """

    def __init__(self, ahead: bool) -> None:
        # The engine's own folder, since `streamlit run app.py` works without installing it.
        search_path = [str(Path(engine.__file__).parent.parent), os.environ.get("PYTHONPATH", "")]
        # Not a session of its own, to which Linux would give an equal share however nice it is.
        detached: dict[str, Any] = {"process_group": 0}
        if sys.platform == "win32":
            detached = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
        self.token, self._given = secrets.token_hex(8), False
        own = {"PYTHONPATH": os.pathsep.join(filter(None, search_path)), TOKEN: self.token}
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", MODULE, *([AHEAD] if ahead else []), self.token],
            env={**os.environ, **_ONE_THREAD, **own},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            **detached,
        )
        threading.Thread(target=self._see_out, daemon=True).start()

    def give(self, run_folder: Path) -> None:
        self._given = True
        self._say(os.fsencode(run_folder.absolute()))

    def dismiss(self) -> None:
        self._say(b"")
        self.process.kill()

    def _say(self, message: bytes) -> None:
        assert self.process.stdin is not None
        # If it has just died, the run shows as stopped and can be resumed.
        with suppress(OSError), self.process.stdin as pipe:
            pipe.write(message)

    def _see_out(self) -> None:
        self.process.wait()
        # Only now, so that its successor's imports do not slow the run.
        if self._given and _renewing.is_set():
            _fill()


def take() -> Spare:
    with _lock:
        while _ready:
            if (spare := _ready.pop(0)).process.poll() is None:
                return spare
    return Spare(ahead=False)


def _fill(count: int = MOST_SPARES) -> None:
    with _lock:
        _ready.extend([Spare(ahead=True) for _ in range(count - len(_ready))])


def keep_ready() -> None:
    """For a server: from now on, there are spares whenever no run is going on."""
    _renewing.set()
    _fill()


@contextmanager
def ready(count: int = MOST_SPARES) -> Iterator[None]:
    """For one run, which is prepared meanwhile."""
    _fill(count)
    try:
        yield
    finally:
        with _lock:
            while _ready:
                _ready.pop().dismiss()
