"""Doubts that only the user can settle, each with the answers that can go into the recipe."""

from collections.abc import Sequence
from typing import Any, Literal

from engine.errors import InputError
from engine.recipe.base import Spec

Topic = Literal["patient", "status", "follow-up", "unit", "timing", "value", "word"]
Path = tuple[str | int, ...]
_MOST_NAMED = 5


class Change(Spec):
    """Sets the recipe's field at `path` to `value`, or with `append` adds the value to that list."""

    path: Path
    value: Any
    append: bool = False


class Question(Spec):
    """A doubt about `columns`, the cautious reading that holds `meanwhile`, and the `answers` by label.

    `option` says how it is answered on the command line or in a recipe file.
    """

    topic: Topic
    columns: tuple[str, ...]
    text: str
    meanwhile: str = ""
    answers: dict[str, tuple[Change, ...]]
    option: str


class UnansweredError(InputError):
    """Raised for questions that have no cautious reading, so that nothing can be modelled meanwhile."""

    def __init__(self, summary: str, questions: Sequence[Question]) -> None:
        super().__init__(summary)
        self.questions = tuple(questions)


def setting(*path: str | int, to: Any) -> Change:
    return Change(path=path, value=to)


def adding(*path: str | int, item: str) -> Change:
    return Change(path=path, value=item, append=True)


def answered[AnySpec: Spec](recipe: AnySpec, changes: Sequence[Change]) -> AnySpec:
    """The recipe with an answer's changes."""
    document = recipe.model_dump()
    for change in changes:
        holder: Any = document
        *steps, last = change.path
        for step in steps:
            holder = holder[step] if isinstance(step, int) else holder.setdefault(step, {})
        holder[last] = (
            list(dict.fromkeys([*holder.get(last, ()), change.value])) if change.append else change.value
        )
    return recipe.model_validate(document)


def open_questions(questions: Sequence[Question]) -> list[str]:
    """The questions as cautions. Those of a kind share one sentence, so that a verdict is not buried."""
    shared = {
        "timing": "Left out until confirmed as known when the prediction is made",
        "value": "Doubtful values are treated as missing until someone confirms them, in",
    }
    cautions = [
        f"Not yet answered: {question.text} {question.meanwhile}"
        for question in questions
        # A word such as "Unknown" is modelled as written, which changes no figure's meaning.
        if question.topic not in (*shared, "word")
    ]
    for topic, lead in shared.items():
        names = list(
            dict.fromkeys(name for each in questions if each.topic == topic for name in each.columns)
        )
        if names:
            more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
            cautions.append(f"{lead}: {', '.join(names[:_MOST_NAMED])}{more}.")
    return cautions
