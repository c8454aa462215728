"""Bringing what an earlier release stored up to date. Nothing else knows of any earlier format.

JSON files are rewritten when a study is first opened. Fitted models never are: the three tables below are
applied each time that one is loaded.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from engine.errors import InputError
from engine.store.files import read_json, write_json

Json = dict[str, Any]

FORMAT = 2

# The full name that a module or class was stored under, and its name now. The longest match is taken.
MOVED: dict[str, str] = {
    "engine.models.ant_colony": "engine.models.published.ant_colony",
    "engine.models.bayes_forest": "engine.models.published.bayes_forest",
    "engine.models.stepwise_forest": "engine.models.published.stepwise_forest",
    "engine.models.lssvr": "engine.models.published.lssvr",
    "engine.models.discriminant": "engine.models.published.discriminant",
    "engine.models.forward_selection": "engine.models.selection.forward",
    "engine.models.genetic_selection": "engine.models.selection.genetic",
    "engine.models.naive_bayes": "engine.models.comparators.naive_bayes",
    "engine.models.probabilistic_network": "engine.models.comparators.probabilistic_network",
    "engine.models.support_vectors": "engine.models.comparators.support_vectors",
}
# By the present name of a class or of one of its bases: each attribute's stored name, and its name now.
# "Predictor" stands for the fields that are stored around a final model.
RENAMED: dict[str, dict[str, str]] = {}
# Likewise: each attribute that an older model lacks, with the value under which it predicts as it did.
# A function is given the object's attributes, and returns that value.
ADDED: dict[str, dict[str, Any]] = {
    "CalibratedClassifier": {"floor_": 0.001, "softening_": 0.002},
    # A single formula is a sum of one term, with a weight of 1. A pipeline also holds an unfitted copy.
    "GeneticDiscriminant": {
        "terms_": lambda old: [[program] for program in old.get("programs_", ())],
        "weights_": lambda old: [np.ones(1) for _ in old["terms_"]],
        "intercepts_": lambda old: np.zeros(len(old["terms_"])),
        "compressed_": lambda old: np.zeros(len(old.get("centres_", ())), bool),
        "symbols_": "+-*/",
        "limit_": 4.0,
        "weighted_sum": False,
    },
    "NaiveBayesClassifier": {"pooled": False},
}


def present_name(stored: str) -> str:
    """Where the class that was stored under this full name is now."""
    matches = [old for old in MOVED if f"{stored}.".startswith(f"{old}.")]
    if not matches:
        return stored
    old = max(matches, key=len)
    return MOVED[old] + stored.removeprefix(old)


def update_attributes(class_names: list[str], attributes: Json) -> bool:
    """Rename and add a loaded object's attributes, in place. Returns whether any changed."""
    before = set(attributes)
    for name in class_names:
        for old, new in RENAMED.get(name, {}).items():
            if old in attributes and new not in attributes:
                attributes[new] = attributes.pop(old)
    for name in class_names:
        for new, value in ADDED.get(name, {}).items():
            if new not in attributes:
                attributes[new] = value(attributes) if callable(value) else value
    return set(attributes) != before


def migrate(study_folder: Path) -> None:
    """Bring a study to the present format.

    A step can be repeated, and the format number is written after it, so one that is cut short is done again.
    """
    try:
        with FileLock(study_folder / "migration.lock"):
            while (about := read_json(study_folder / "study.json"))["format"] < FORMAT:
                _STEPS[about["format"]](study_folder)
                write_json(study_folder / "study.json", about | {"format": about["format"] + 1})
    except KeyError:
        raise InputError(f"{study_folder} is not a Graftwise study folder.") from None
    except OSError as error:
        raise InputError(
            f"{study_folder} was saved by an earlier Graftwise, and could not be brought up to date: "
            f"{error.strerror}. Open a copy of it on a disk that has room and can be written to."
        ) from None


def _to_format_2(study_folder: Path) -> None:
    """Recipes spell out what they assumed, and runs hold their plan and their methods' revisions."""
    outcomes: dict[str, Json] = {}
    for folder in _run_folders(study_folder):
        # A damaged run is named when it is opened, and must not lock the rest of the study.
        with suppress(ValueError, KeyError, TypeError, FileNotFoundError):
            manifest = read_json(folder / "run.json")
            recipe = _with_format_1_settings(manifest["recipe"])
            outcome = recipe["outcome"]
            if outcome.get("time") and not outcome.get("censored"):
                with suppress(InputError):
                    outcome["censored"] = _other_statuses(folder, outcome)
            if outcome.get("censored"):
                outcomes[manifest["created"]] = outcome
            jobs = _format_1_plan(folder, manifest)
            revisions = {job: 0 for job, _, _ in jobs}
            write_json(folder / "run.json", {"plan": jobs, "revisions": revisions} | manifest)
    with suppress(ValueError, KeyError, TypeError, AttributeError, FileNotFoundError):
        recipe = _with_format_1_settings(read_json(study_folder / "recipe.json"))
        # As in the newest run of this outcome. With none to go by, the user is asked.
        if (outcome := recipe.get("outcome")) and outcome.get("time") and not outcome.get("censored"):
            keys = ("column", "event", "groups", "competing")
            alike = [
                when for when, each in outcomes.items() if all(each[key] == outcome[key] for key in keys)
            ]
            if alike:
                outcome["censored"] = outcomes[max(alike)]["censored"]
        write_json(study_folder / "recipe.json", recipe)


def _run_folders(study_folder: Path) -> Iterator[Path]:
    for pattern in ("runs/*/run.json", "versions/[!.]*/run.json"):
        yield from sorted(path.parent for path in study_folder.glob(pattern))


def _with_format_1_settings(recipe: Json) -> Json:
    """Spell out what format 1 assumed, and a recipe must now say."""
    for labs in recipe["labs"]:
        labs.setdefault("time_unit", labs["unit"])
        labs.setdefault("day_zero", True)
    for derived in recipe["scores"]:
        if derived["score"] == "kdri":
            derived["score"] = "kdri-uncapped"
    if (outcome := recipe["outcome"]) and outcome["time"]:
        outcome.setdefault("horizon_unit", outcome["unit"])
    return recipe


def _other_statuses(run_folder: Path, outcome: Json) -> list[str]:
    """Format 1 took every status but the event and the competing events as censoring."""
    from engine.store.stored_cohort import read_table
    from engine.tables import as_categories, level_key
    from engine.tables.lookup import find

    context = read_table(run_folder / "context.parquet")
    column = as_categories(context[find(outcome["column"], list(context), "the outcome")])
    statuses = list(column.cat.remove_unused_categories().cat.categories)
    if groups := outcome["groups"]:
        held = set(map(level_key, statuses))
        statuses = [name for name, values in groups.items() if held & set(map(level_key, values))]
    event = read_json(run_folder / "cohort.json")["event_value"]
    named = {level_key(value) for value in (event, *outcome["competing"])}
    return [status for status in statuses if level_key(status) not in named]


def _format_1_plan(run_folder: Path, manifest: Json) -> list[list[Any]]:
    """Today's plan, less what later releases add to a run that had already finished."""
    from engine.recipe import Recipe
    from engine.store.jobs import job_keyed
    from engine.store.plan import plan
    from engine.store.stored_cohort import read_metadata, read_splits
    from engine.validation.tasks import Task

    recipe, extras = Recipe.model_validate(manifest["recipe"]), manifest["extras"]
    tasks = plan(recipe, read_metadata(run_folder), read_splits(run_folder), [*map(job_keyed, extras)])
    begun = {
        task.method for task in tasks if (run_folder / "tasks" / f"{Task(task.method).key}.json").exists()
    }
    finished = begun.issuperset([*recipe.methods, *extras])
    return [[task.method, task.repeat, task.fold] for task in tasks if task.method in begun or not finished]


_STEPS: dict[int, Callable[[Path], None]] = {1: _to_format_2}
