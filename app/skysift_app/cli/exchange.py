"""`skysift import` and `skysift export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from skysift_app.cli.console import console_progress


def import_(
    project: Path,
    path: Path,
    format_name: Annotated[str | None, typer.Option("--format", help="Recognised by itself unless given.")] = None,
    classes: Annotated[
        Path | None,
        typer.Option(help="Class names, one a line, or a data.yaml. Boxes of other classes become ignore regions."),
    ] = None,
    split: Annotated[Literal["train", "validation"] | None, typer.Option(help="Put every photo in this set.")] = None,
    existing: Annotated[
        Literal["keep", "add", "replace"], typer.Option(help="For photos that already have labels or are done.")
    ] = "keep",
    done: Annotated[bool, typer.Option("--done/--not-done", help="Whether the files label every object.")] = True,
) -> None:
    """Import labels and their images into a project, which is created if it is new."""
    from skysift.formats.importing import Existing, apply_labels
    from skysift.formats.reading import read_labels
    from skysift.store.ground import Split
    from skysift.store.project import Project, is_project

    known = []
    if is_project(project):
        with Project(project) as opened:
            known = [image.path for image in opened.images.all()]
    with console_progress() as progress:
        # Read first, so that files which cannot be used leave no empty project behind.
        found = read_labels(path, format_name, classes, project_images=known, progress=progress)
        with Project(project, create=True) as opened:
            result = apply_labels(
                opened,
                found,
                split=Split(split) if split else None,
                existing=Existing(existing),
                mark_done=done,
                progress=progress,
            )
    new_classes = [f"New classes: {', '.join(result.new_classes)}"] if result.new_classes else []
    typer.echo("\n  ".join([result.headline, *new_classes, *result.notes]))


def export(
    project: Path,
    out: Path,
    format_name: Annotated[
        str, typer.Option("--format", help="coco, yolo, voc, visdrone, cvat, labelme, labelstudio, dota or csv.")
    ],
    suggestions: Annotated[
        float | None, typer.Option(min=0, max=1, metavar="MIN_SCORE", help="Add undecided suggestions from this score.")
    ] = None,
    photos: Annotated[
        Literal["done", "labelled", "all"], typer.Option(help="'labelled' is done photos, and others that have boxes.")
    ] = "labelled",
    slice_px: Annotated[
        int | None, typer.Option("--slice", help="Cut images into squares of this many pixels.")
    ] = None,
    overlap: Annotated[float, typer.Option(help="The share of a slice's side that its neighbour shows too.")] = 0.2,
    assign: Annotated[
        bool, typer.Option("--assign-splits", help="First divide done photos into training and validation sets.")
    ] = False,
) -> None:
    """Export labels and their images to a new folder."""
    from skysift.formats.cuts import Photos, Slicing
    from skysift.formats.exporting import export_labels
    from skysift.store.project import Project

    with Project(project, read_only=not assign) as opened, console_progress() as progress:
        if assign:
            from skysift.evaluation.validation_set import assign_splits

            progress.notice(assign_splits(opened).sentence)
        result = export_labels(
            opened,
            out,
            format_name,
            min_score=suggestions,
            photos=Photos(photos),
            slicing=None if slice_px is None else Slicing(slice_px, overlap),
            progress=progress,
        )
    typer.echo("\n  ".join([result.headline, *result.notes]))


COMMANDS: dict[str, object] = {"import": import_, "export": export}
