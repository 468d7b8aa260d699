"""`skysift import` and `skysift export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from skysift_app.cli.console import console_progress
from skysift_app.cli.project import check_project_name
from skysift_app.cli.searching import detect_if_never_run

FORMATS_HELP = (
    "Labels: coco, yolo, voc, visdrone, cvat, labelme, labelstudio, dota, csv. "
    "Labels on an orthomosaic: geojson-boxes, gpkg-boxes, shapefile-boxes. "
    "Counted objects: geojson, gpkg, kml, gpx, points-csv, report."
)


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

    check_project_name(project)
    known = []
    if is_project(project):
        with Project(project, read_only=True) as opened:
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
    if result.untouched:
        typer.echo("To change the photos that were left as they were, use --existing add or --existing replace.")


def export(
    project: Path,
    out: Path,
    format_name: Annotated[str, typer.Option("--format", help=FORMATS_HELP)],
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
    """Export labels and their images to a new folder, or the counted objects as a map or a report."""
    from skysift.formats.cuts import Photos, Slicing
    from skysift.formats.exporting import export_labels
    from skysift.formats.maps import MAP_FORMATS, export_map
    from skysift.formats.registry import format_named
    from skysift.store.project import Project
    from skysift.store.suggestions import STORED_MIN_SCORE

    as_map, slicing = format_name.lower() in MAP_FORMATS, None if slice_px is None else Slicing(slice_px, overlap)
    if not as_map:
        format_named(format_name, others=MAP_FORMATS)
    with Project(project, read_only=True) as opened, console_progress() as progress:
        if suggestions is not None:
            detect_if_never_run(opened, opened.default_model, suggestions or STORED_MIN_SCORE, progress)
        if as_map:
            typer.echo(export_map(opened, out, format_name.lower(), min_score=suggestions, progress=progress))
            return
        if assign:
            from skysift.evaluation.validation_set import assign_splits

            with Project(project) as writable:
                progress.notice(assign_splits(writable).sentence)
        result = export_labels(
            opened, out, format_name, min_score=suggestions, photos=Photos(photos), slicing=slicing, progress=progress
        )
    typer.echo("\n  ".join([result.headline, *result.notes]))
