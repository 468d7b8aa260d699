"""`skysift add`, `info`, `relink` and `restore`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from skysift.core.wording import some
from skysift_app.cli.console import console_progress


def add(
    project: Path,
    paths: Annotated[list[Path], typer.Argument(exists=True)],
    interval: Annotated[
        float | None, typer.Option(min=0.01, help="Seconds between a video's frames; 2 unless given.")
    ] = None,
) -> None:
    """Add imagery to a project, which is created if it is new."""
    from skysift.store.intake import FRAME_INTERVAL_S, add_imagery
    from skysift.store.project import Project

    with Project(project, create=True) as opened, console_progress() as progress:
        before = len(opened.images.ids())
        add_imagery(opened, paths, interval or FRAME_INTERVAL_S, progress=progress)
        added = len(opened.images.ids()) - before
    typer.echo(f"Added {some(added, 'image')} to {opened.folder}")


def info(project: Path, as_json: Annotated[bool, typer.Option("--json")] = False) -> None:
    """Say what a project holds."""
    from skysift.store.project import Project

    with Project(project, read_only=True) as opened:
        images = opened.images.all()
        facts = {
            "images": sum(not image.problem for image in images),
            "labels": sum(opened.labels.count_by_class().values()),
            "classes": [known.name for known in opened.classes.all()],
            "done": len(opened.ground.done_ids()),
            "unreadable": [image.problem for image in images if image.problem],
            "models": [model.card.name for model in opened.models.all()],
            "default_model": opened.default_model.card.name,
        }
    lines = (f"{name}: {', '.join(value) if isinstance(value, list) else value}" for name, value in facts.items())
    typer.echo(json.dumps(facts) if as_json else "\n".join(lines))


def relink(
    project: Path,
    folder: Annotated[Path, typer.Argument(exists=True)],
    accept_changed: Annotated[bool, typer.Option("--accept-changed", help="Use edited files as they are now.")] = False,
) -> None:
    """Find a project's missing imagery under a folder."""
    from skysift.store import relinking
    from skysift.store.project import Project

    with Project(project) as opened, console_progress() as progress:
        found, missing = relinking.relink(opened, folder, progress=progress)
        accepted = f" Took {relinking.accept_changed(opened)} changed images." if accept_changed else ""
    typer.echo(f"Found {found} images; {missing} are still missing.{accepted}")


def restore(project: Path) -> None:
    """Put a project's database back to its last backup. The replaced files are kept beside it."""
    from skysift.store.project import restore_backup

    typer.echo(f"Restored the backup of {restore_backup(project):%Y-%m-%d %H:%M}.")
