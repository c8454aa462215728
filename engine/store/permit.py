"""The hook through which a `Study` asks whether its holder may still use it, and reports what they did."""

import getpass
from typing import Literal

from engine.errors import InputError

# A frozen model's files, or the whole study: its recipe, its patients' data and any change.
Need = Literal["model", "study"]
Action = Literal[
    "signed in",
    "signed out",
    "refused",
    "created",
    "imported",
    "duplicated",
    "opened",
    "uploaded",
    "edited",
    "renamed",
    "purged",
    "ran",
    "cancelled",
    "froze",
    "exported",
    "shared",
    "unshared",
    "deleted",
]


class RefusedError(InputError):
    """The person, their sign-in or their role does not allow this now."""


def local_account() -> str:
    """Who is at work when nobody signs in."""
    return getpass.getuser()


class Permit:
    """The permit of a program that opens a study's folder itself: unlimited, and not audited.

    `engine.studies.access` gives out studies with a permit that is neither.
    """

    def person(self) -> str:
        return local_account()

    def check(self, need: Need) -> None:
        """Raise `RefusedError` unless the holder may have this now."""

    def record(self, action: Action, detail: str | None = None) -> None:
        """Note in the audit log what has been done. `detail` is never text from a study."""
