"""The commands that open the window."""

from pathlib import Path
from typing import Annotated

import typer


def open_window(path: Annotated[Path | None, typer.Argument()] = None) -> None:
    """Open the window, on a project or a folder of imagery. The word `open` may be left out."""
    from skysift.store.project import is_project
    from skysift_app.shell.application import run

    if path and not (path.exists() or is_project(path)):  # a project may be named without its suffix
        raise typer.BadParameter(f"'{path}' does not exist, and is not a command.")
    raise typer.Exit(run(path))


def demo() -> None:
    """Open the window on a small rendered survey."""
    from skysift_app.shell.application import run

    raise typer.Exit(run(demo=True))
