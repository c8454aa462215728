"""Takes a frame through a CSV file to the rows under review."""

from engine.review.reviewed import reviewed
from tests.cohort.exports import assembled, recipe_of


def looked_at(main, other="", **settings):
    settings = {"outcome": None, **settings}
    return reviewed(recipe_of(**settings), assembled(main, other, **settings))
