"""How every benchmark is timed and reported."""

import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

SHORT = "GRAFTWISE_BENCH_SHORT"


def short() -> bool:
    """Whether this is the short form, in which a benchmark takes fewer cases and repeats."""
    return bool(os.environ.get(SHORT))


class Unavailable(Exception):
    """A benchmark lacks its data or its peer; the message says how to supply them."""


@dataclass(frozen=True)
class Comparison:
    job: str
    peer: str
    peer_seconds: float
    our_seconds: float
    note: str = ""

    def noting(self, note: str) -> Comparison:
        return replace(self, note=note)

    def __str__(self) -> str:
        times = f"{duration(self.our_seconds)} against {duration(self.peer_seconds)} for {self.peer}"
        return f"{self.peer_seconds / self.our_seconds:6.1f}x  {self.job}: {times}. {self.note}".rstrip()


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def median_seconds(job: Callable[[], object], repeats: int = 5) -> float:
    """The median of several calls, after one that compiles and warms caches."""
    # The last job's threads may still be spinning.
    time.sleep(0.3)
    job()
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)
