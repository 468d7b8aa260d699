"""`skysift add` and `skysift info`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from skysift_app.cli.console import console_progress


def add(project: Path, paths: Annotated[list[Path], typer.Argument(exists=True)]) -> None:
    """Add imagery to a project, which is created if it is new."""
    from skysift.store.intake import add_imagery
    from skysift.store.project import Project

    with Project(project, create=True) as opened, console_progress() as progress:
        before = len(opened.images.ids())
        add_imagery(opened, paths, progress=progress)
        added = len(opened.images.ids()) - before
    typer.echo(f"Added {added} images to {opened.folder}")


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
