"""Commands against those of an earlier commit, on the same files, libraries and cores.

GRAFTWISE_RELEASED names a checkout of that commit. A job is a function of a `Checkout` and an empty folder,
which does its own preparation and gives the seconds that count.
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import Comparison, Unavailable, short

PEER = "the earlier commit"


@dataclass(frozen=True)
class Checkout:
    """A copy of Graftwise, run by this Python."""

    root: Path

    def start(self, *arguments: object, **environment: str) -> subprocess.Popen[str]:
        """Python, with this copy's `engine`. Its output and its messages are both read from `stdout`."""
        inherited = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        return subprocess.Popen(
            [sys.executable, "-P", *map(str, arguments)],
            env=inherited | {"PYTHONPATH": str(self.root)} | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def python(self, *arguments: object, **environment: str) -> str:
        """Run Python to its end, and give what it printed."""
        with self.start(*arguments, **environment) as process:
            printed = process.communicate()[0]
        if process.returncode:
            raise RuntimeError(f"Python failed in {self.root}:\n{printed}")
        return printed

    def seconds(self, *arguments: object, **environment: str) -> float:
        """The whole process of one `graftwise` command."""
        start = time.perf_counter()
        self.python("-m", "engine.cli", *arguments, **environment)
        return time.perf_counter() - start


OURS = Checkout(Path(__file__).parent.parent)
type Job = Callable[[Checkout, Path], float]


def released() -> Checkout:
    if not (folder := os.environ.get("GRAFTWISE_RELEASED")):
        raise Unavailable("set GRAFTWISE_RELEASED to a checkout of the commit to compare with")
    return Checkout(Path(folder).absolute())


def checkouts() -> tuple[Checkout, Checkout]:
    """The earlier one and ours, with their kernels compiled."""
    both = released(), OURS
    for checkout in both:
        checkout.python("-m", "engine.models.warm_up")
    return both


def side_by_side(name: str, job: Job, repeats: int = 1, note: str = "") -> Comparison:
    """The two take turns, so that a change in the machine's load falls on both. Each gives its median."""
    seconds: dict[Checkout, list[float]] = {released(): [], OURS: []}
    for _ in range(1 if short() else repeats):
        for checkout, times in seconds.items():
            with TemporaryDirectory() as folder:
                times.append(job(checkout, Path(folder)))
    theirs, ours = (statistics.median(seconds[checkout]) for checkout in (released(), OURS))
    return Comparison(name, PEER, theirs, ours, note)
