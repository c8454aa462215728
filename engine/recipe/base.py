"""What every part of a recipe has in common."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict


class Spec(BaseModel):
    """Immutable, and strict about names so that a misspelt setting is never ignored."""

    # `event = 1` in TOML means the class spelt "1".
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    def changed(self, **changes: Any) -> Self:
        """A validated copy with some fields replaced."""
        return self.model_validate({**dict(self), **changes})
