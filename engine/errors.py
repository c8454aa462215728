"""The errors that users are meant to read."""

from pathlib import Path


class InputError(ValueError):
    """Something in a file or a recipe that the user can put right; the message says what and how."""


class DamagedFileError(InputError):
    """A file of a study that is missing, or is no longer as it was written."""

    @classmethod
    def at(cls, path: Path, advice: str | None = None) -> DamagedFileError:
        """The file is named from the study's folder down. What a run holds can be made again."""
        places = [at for at, part in enumerate(path.parts[:-2]) if part in ("files", "runs", "versions")]
        parts = path.parts[max(places, default=-1) :]
        again = "Run the study again to repair it." if parts[0] == "runs" else "Restore it from a backup."
        state = "damaged" if path.exists() else "missing"
        return cls(f"The study's file {'/'.join(parts)} is {state}. {advice or again}")
