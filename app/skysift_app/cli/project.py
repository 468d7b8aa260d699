"""`skysift add`, `info`, `relink` and `restore`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from skysift.core.errors import InputError
from skysift.core.wording import some
from skysift_app.cli.console import console_progress


def check_project_name(project: Path) -> None:
    """Before one is created: `skysift add *.JPG` would name it after the first photo, and leave that photo out."""
    from skysift.store.project import is_project

    if not is_project(project) and (project.is_file() or project.name in ("", "..")):
        raise InputError(f"'{project}' cannot be a project. Give a name for the project first, such as survey.")


def add(
    project: Path,
    paths: Annotated[list[Path], typer.Argument(exists=True)],
    interval: Annotated[
        float | None, typer.Option(min=0.01, help="Seconds between a video's frames; 2 unless given.")
    ] = None,
) -> None:
    """Add imagery to a project, which is created if it is new."""
    from skysift.imagery.discovery import NO_IMAGERY, find_files, is_image, is_video
    from skysift.store.intake import FRAME_INTERVAL_S, add_imagery
    from skysift.store.project import Project

    check_project_name(project)
    for path in paths:  # first, so that a mistake leaves no empty project behind
        if not any(find_files(path, lambda file: is_image(file) or is_video(file))):
            raise InputError(f"{path} {NO_IMAGERY}")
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
        problems = [image.problem for image in images if image.problem]
        facts = {
            "images": len(images) - len(problems),
            "labels": sum(opened.labels.count_by_class().values()),
            "classes": [known.name for known in opened.classes.all()],
            "done": len(opened.ground.done_ids()),
            "unreadable": problems,
            "models": [model.card.name for model in opened.models.all()],
            "default_model": opened.default_model.card.name,
        }
    shown = facts | {"unreadable": "\n  ".join([str(len(problems)), *problems])}
    lines = (f"{name}: {', '.join(value) if isinstance(value, list) else value}" for name, value in shown.items())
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
        accepted = f" Took {some(relinking.accept_changed(opened), 'changed image')}." if accept_changed else ""
    typer.echo(f"Found {some(found, 'image')}; {some(missing, 'is', 'are')} still missing.{accepted}")


def restore(project: Path) -> None:
    """Put a project's database back to its last backup. The replaced files are kept beside it."""
    from skysift.store.project import restore_backup

    typer.echo(
        f"Restored the backup of {restore_backup(project):%Y-%m-%d %H:%M}. The newer database is kept beside it."
    )
