"""Doubts that only the user can settle."""

from collections.abc import Sequence

from engine.recipe.base import Spec


class Question(Spec):
    """A doubt, and the cautious reading that holds `meanwhile`."""

    text: str
    meanwhile: str


def open_questions(questions: Sequence[Question]) -> list[str]:
    return [f"{question.text} {question.meanwhile}" for question in questions]
