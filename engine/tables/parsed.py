"""What a parser makes of a column's distinct texts."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from engine.tables.table import Ask, NoteKind


@dataclass
class Parsed:
    """Every array has one entry for each distinct text."""

    values: Any
    # Masks of the texts that were not taken as typed, by kind and by what they were read as.
    changes: dict[tuple[NoteKind, str], np.ndarray] = field(default_factory=dict)
    # The texts that read two ways with nothing to decide between them, and what to tell the user.
    doubt: tuple[np.ndarray, str] | None = None
    # Why the unreadable texts are so, and what to do, where the usual advice would mislead.
    advice: str | None = None
    ask: Ask | None = None
    # Fields of `Column` that were settled on the way.
    decided: dict[str, Any] = field(default_factory=dict)

    def spread(self, where: np.ndarray) -> Parsed:
        """Numbers parsed from some of a column's texts, laid out among all of them."""

        def widen(array: np.ndarray, gap: float | bool) -> np.ndarray:
            wide = np.full(len(where), gap)
            wide[where] = array
            return wide

        changes = {change: widen(mask, False) for change, mask in self.changes.items()}
        doubt = (widen(self.doubt[0], False), self.doubt[1]) if self.doubt else None
        return Parsed(widen(self.values, np.nan), changes, doubt, decided=self.decided)
