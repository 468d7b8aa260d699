"""Errors whose message is written for the operator."""

from pathlib import Path


class SkysiftError(Exception):
    """A failure that is shown as its message alone: what happened, to which file, and the way out."""


class InputError(SkysiftError):
    """A file or a setting that the user gave cannot be used."""


class UnreadableImageError(InputError):
    """One image cannot be read. A batch names it and goes on."""


class ProjectError(SkysiftError):
    """A project cannot be opened or written."""


class DamagedProjectError(ProjectError):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.folder = folder

    def __str__(self) -> str:
        return f"The database of {self.folder} is damaged. Restore its last backup (File menu, or `skysift restore`)."


class Cancelled(Exception):
    """The user stopped a job."""


def explain(error: BaseException) -> str | None:
    """The message for a failure that the user can mend, or None for a fault of ours."""
    if isinstance(error, SkysiftError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "The computer ran out of memory. Close other programs and try again."
    return None
