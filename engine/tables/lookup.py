"""Finding the column that a user means."""

import difflib
from collections.abc import Collection

from engine.errors import InputError
from engine.tables.categories import level_key


def find(name: str, among: Collection[str], role: str) -> str:
    """The column that the user means, whatever its letter case and spacing."""
    if name in among:
        return name
    alike = [other for other in among if level_key(other) == level_key(name)]
    if len(alike) == 1:
        return alike[0]
    nearest = alike or difflib.get_close_matches(name, among, n=1)
    hint = f' Did you mean "{nearest[0]}"?' if nearest else ""
    raise InputError(f'There is no column "{name}" to use as {role}.{hint}')
