"""`skysift detect`."""

import math
import os
from pathlib import Path
from typing import Annotated

import typer

from skysift.core.errors import InputError
from skysift_app.cli.console import console_progress


def detect(
    source: Annotated[Path, typer.Argument(help="A project, a folder or an image.")],
    model: Annotated[str | None, typer.Option(help="A bundled name, a model of the project, or a path.")] = None,
    min_score: Annotated[float | None, typer.Option(min=0, max=1, help="By default, the model's own.")] = None,
    scale: Annotated[
        str, typer.Option(metavar="auto|NUMBER", help="How to resize the images; 1 is full size.")
    ] = "auto",
    runners_up: Annotated[bool, typer.Option("--runners-up", help="Add a row for each runner-up class.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="FILE.json", help="Write the boxes as COCO.")] = None,
    backend: Annotated[
        str | None, typer.Option(help="Such as onnxruntime or openvino; by default the fastest.")
    ] = None,
    cluster: Annotated[str | None, typer.Option(metavar="ADDRESS", help="The scheduler of a Dask cluster.")] = None,
) -> None:
    """Find objects in a project, a folder or an image."""
    from skysift.detection.batch import Settings
    from skysift.detection.report import report_on

    settings = Settings(_scale(scale), backend, cluster)
    if out:
        _check_writable(out)
    with console_progress() as progress:
        report = report_on(source, model, min_score, runners_up, settings, progress)
    if out:
        report.write(out)
    typer.echo(report.summary())


def _scale(text: str) -> float | None:
    if text == "auto":
        return None
    try:
        scale = float(text)
    except ValueError:
        scale = math.nan
    if not 0.01 <= scale <= 16:
        raise InputError(f"--scale is auto or a number from 0.01 to 16, such as 0.5 for half size, not '{text}'")
    return scale


def _check_writable(out: Path) -> None:
    """Before the work, which may take hours."""
    if out.is_dir() or out.suffix.lower() != ".json":
        raise InputError(f"{out}: give --out the name of a file that ends in .json")
    folder = next(parent for parent in out.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{out} cannot be written. Choose another folder.")
