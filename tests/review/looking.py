"""Takes a frame through a CSV file to the rows under review."""

from engine.review.reviewed import under_review
from tests.cohort.exports import assembled, recipe_of


def looked_at(main, other="", **settings):
    settings = {"outcome": None, **settings}
    return under_review(recipe_of(**settings), assembled(main, other, **settings))
