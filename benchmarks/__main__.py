"""`python -m benchmarks [--short] [NAME ...]` prints every figure, or those of the named benchmarks.

The short form takes about eight minutes: only some of the benchmarks, with fewer cases and repeats.
"""

import os
import sys
from importlib import import_module
from tempfile import TemporaryDirectory

from benchmarks.timing import SHORT, Unavailable

# Each is a module whose `compare()` gives its figures. The quickest come first.
NAMES = (
    "neighbours",
    "genetic_programming",
    "lssvr",
    "explanation",
    "selection",
    "width",
    "review",
    "describing",
    "national",
    "fitting",
    "answers",
    "runs",
    "browser",
    "crowd",
    "papers",
    "methods",
    "row_caps",
    "coverage",
    "steadiness",
    "features",
    "scale",
    "survival",
    "accuracy",
)
SHORT_NAMES = ("neighbours", "genetic_programming", "lssvr", "explanation", "fitting", "answers")


def main(names: list[str]) -> None:
    if "--short" in names:
        os.environ[SHORT] = "1"
        names = [name for name in names if name != "--short"] or list(SHORT_NAMES)
    if unknown := set(names) - set(NAMES):
        sys.exit(f'There is no benchmark "{min(unknown)}". The benchmarks are {", ".join(NAMES)}.')
    for name in names or NAMES:
        module = import_module(f"benchmarks.{name}")
        print(f"\n{name}: {str(module.__doc__).splitlines()[0]}", flush=True)
        try:
            for figure in module.compare():
                print(figure, flush=True)
        except Unavailable as lack:
            print(f"Skipped: {lack}.")


if __name__ == "__main__":
    # Not the user's library, whose locks would make these runs queue behind theirs.
    with TemporaryDirectory() as os.environ["GRAFTWISE_HOME"]:
        main(sys.argv[1:])
