"""The commands that open the window."""

from pathlib import Path
from typing import Annotated

import typer


def open_window(path: Annotated[Path | None, typer.Argument(exists=True)] = None) -> None:
    """Open the window, on a project or a folder of imagery. The word `open` may be left out."""
    from skysift_app.shell.application import run

    raise typer.Exit(run(path))


def demo() -> None:
    """Open the window on a small rendered survey."""
    from skysift_app.shell.application import run

    raise typer.Exit(run(demo=True))
