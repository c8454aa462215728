"""Carrying out a run's tasks on a Dask cluster, whose machines share no disk with this one.

Each task gets a copy of the run's inputs in a scratch folder, is carried out there just as it would be
here, and sends back the files that it wrote.
"""

import json
import secrets
import time
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any

from distributed import Client, Future, KilledWorker, get_worker, wait
from distributed.comm import parse_address, parse_host_port
from threadpoolctl import threadpool_limits

from engine.errors import InputError
from engine.execution.fitting import carry_out
from engine.execution.loopback import is_loopback
from engine.execution.preload import import_before_threads
from engine.optimizers.progress import Step
from engine.store.files import private_folder, replacing, write_json
from engine.store.jobs import job_keyed
from engine.store.run import StoredRun
from engine.validation.tasks import Task

Files = dict[str, bytes]

# Another version of any of these could change a result, or write a model that cannot be read here.
_MUST_MATCH = ("graftwise", "numpy", "scipy", "pandas", "scikit-learn", "numba", "skops")
_POLL_SECONDS = 0.25

import_before_threads()


def drive(run: StoredRun, address: str) -> None:
    """Until the only jobs left are those that need a finished model, which stay on this machine.

    When this process is killed, the scheduler drops its tasks, so Cancel needs nothing more.
    """
    if not _is_private(address):
        raise InputError(
            f"Nothing was sent to the cluster at {address}, since patient data would cross the network "
            "unencrypted. Give GRAFTWISE_CLUSTER a tls:// address."
        )
    try:
        client = Client(address)
    except OSError, ValueError, TypeError:
        settings = " and Dask's TLS settings" if address.startswith("tls://") else ""
        raise InputError(
            f"The cluster at {address} did not answer. Check GRAFTWISE_CLUSTER{settings}."
        ) from None
    with client:
        _hand_out(run, client)


def _is_private(address: str) -> bool:
    """Whether it is encrypted or on this machine, as Dask itself reads it."""
    with suppress(ValueError):
        scheme, location = parse_address(address)
        return scheme == "tls" or is_loopback(parse_host_port(location, 0)[0])
    return False


def _hand_out(run: StoredRun, client: Client) -> None:
    topic, versions = f"graftwise-{secrets.token_hex(8)}", _versions()
    sent: dict[Task, Future] = {}
    steps: SimpleQueue[list[Any]] = SimpleQueue()
    client.subscribe_topic(topic, lambda event: steps.put(event[1]))
    files = [*run.folder.glob("*.parquet"), run.folder / "cohort.json"]
    # As a task's result, and not scattered, so that the scheduler can replace it when a worker dies.
    inputs: Future = client.submit(list, [(file.name, file.read_bytes()) for file in files], key=topic)
    while pending := [task for task in run.pending() if not job_keyed(task.method).needs_final_model]:
        for place, task in enumerate(pending):
            if task not in sent:
                arguments = (inputs, json.dumps(run.manifest), task, topic, versions)
                sent[task] = client.submit(_on_worker, *arguments, pure=False, priority=-place)
        # Letting go of a future cancels it, as for the other folds of a method that has failed.
        sent = {task: sent[task] for task in pending}
        with suppress(TimeoutError):
            wait(list(sent.values()), _POLL_SECONDS, "FIRST_COMPLETED")
        while not steps.empty():
            _keep_steps(run, *steps.get())
        for task, future in sent.items():
            if future.done():
                _store(run, task, future)
        run.reload()


def _store(run: StoredRun, task: Task, future: Future) -> None:
    try:
        record, files = future.result()
    except KilledWorker:
        record, files = {"seconds": 0.0, "error": "It stopped each cluster worker that tried it."}, {}
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"The cluster failed with {type(error).__name__}. Check that it is up, and that each of its "
            "workers has this version of Graftwise and free disk space."
        ) from None
    for name, content in files.items():
        with replacing(run.folder / "tasks" / Path(name).name) as scratch:
            scratch.write_bytes(content)
    # Written last: this file is what makes the task finished.
    write_json(run.path(task, "json"), record)


def _keep_steps(run: StoredRun, place: list[Any], first: bool, lines: str) -> None:
    """For the live curve only. The whole history comes with the result."""
    if run.task_record(task := Task(*place)) is None:
        with run.path(task, "jsonl").open("w" if first else "a", encoding="utf-8") as steps:
            steps.write(lines)


def _versions() -> dict[str, str]:
    return {library: version(library) for library in _MUST_MATCH}


def _on_worker(
    inputs: list[tuple[str, bytes]], manifest: str, task: Task, topic: str, versions: dict[str, str]
) -> tuple[dict[str, Any], Files]:
    for library, own in _versions().items():
        if own != versions[library]:
            raise InputError(
                f"A cluster worker has {library} {own}, and this computer {versions[library]}. "
                "Install the same version on both."
            )
    # Dask clears this folder after a worker has died.
    with TemporaryDirectory(dir=get_worker().local_directory) as scratch, threadpool_limits(1):
        folder = Path(scratch)
        for name, content in [*inputs, ("run.json", manifest.encode())]:
            (folder / name).write_bytes(content)
        made = private_folder(folder / "tasks")
        record = carry_out(StoredRun(folder), task, _Relay(task, topic))
        return record, {path.name: path.read_bytes() for path in made.iterdir()}


class _Relay:
    """Sends a search's steps home a few times a second, and ends a search that has been cancelled."""

    def __init__(self, task: Task, topic: str) -> None:
        self.place, self.topic = [task.method, task.repeat, task.fold], topic
        self.worker = get_worker()
        self.key = self.worker.get_current_task()
        self.lines, self.last_sent = "", 0.0

    def __call__(self, step: Step) -> None:
        if self.worker.state.tasks[self.key].state == "cancelled":
            raise InputError("It was cancelled.")
        self.lines += json.dumps(step) + "\n"
        if time.monotonic() - self.last_sent > _POLL_SECONDS:
            self.worker.log_event(self.topic, [self.place, not self.last_sent, self.lines])
            self.lines, self.last_sent = "", time.monotonic()
