"""`skysift models`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from skysift_app.cli.console import aligned, console_progress
from skysift_app.cli.project import check_project_name

app = typer.Typer(help="List, add, export and quantise models.", no_args_is_help=True, rich_markup_mode=None)


@app.command("list")
def list_models(
    project: Annotated[Path | None, typer.Argument(help="Without one, the bundled models.")] = None,
    as_json: Annotated[bool, typer.Option("--json")] = False,
) -> None:
    """List the models that a project can use."""
    from skysift.models.catalogue import DEFAULT_MODEL, Catalogue
    from skysift.store.project import Project

    catalogue, default_id = Catalogue(), DEFAULT_MODEL
    if project:
        with Project(project, read_only=True) as opened:
            catalogue, default_id = opened.models, opened.default_model.card.id
    models = catalogue.all()
    if as_json:
        facts = [
            model.card.model_dump(exclude={"training_fingerprints"})
            | {"default": model.card.id == default_id, "trainable": model.trainable}
            for model in models
        ]
        typer.echo(json.dumps(facts, indent=2))
        return
    rows = [
        [
            model.card.name + " (default)" * (model.card.id == default_id),
            model.card.architecture,
            str(len(model.card.classes)),
            f"{model.card.parameters / 1e6:.2f} M",
            catalogue.origin(model),
        ]
        for model in models
    ]
    typer.echo(aligned([["Name", "Architecture", "Classes", "Parameters", "Origin"], *rows]))


@app.command()
def add(
    project: Path,
    path: Annotated[Path, typer.Argument(exists=True, help="An Ultralytics .pt or .onnx file, or a bundle.")],
    name: Annotated[str | None, typer.Option(help="What to call it; by default its own or its file's name.")] = None,
) -> None:
    """Add a model to a project, which is created if it is new."""
    from skysift.models.catalogue import Catalogue
    from skysift.store.project import Project

    check_project_name(project)
    model = Catalogue().find(path.resolve())
    with Project(project, create=True) as opened:
        known = {other.card.id for other in opened.models.all() if other.trainable or not model.trainable}
        added = opened.models.add(model, name).card
    typer.echo(f"{opened.name} has it already, as {added.name}" if added.id in known else f"Added {added.name}")


@app.command()
def export(
    project: Path,
    model: str,
    out: Annotated[Path, typer.Argument(help="NAME.onnx for other programs, or NAME.skymodel for another project.")],
) -> None:
    """Write a model as ONNX, checked against its weights, or as a bundle."""
    from skysift.models.sharing import export_model
    from skysift.store.project import Project

    with Project(project, read_only=True) as opened:
        chosen = opened.models.find(model)
        threshold = opened.threshold(chosen)
    typer.echo(f"Wrote {export_model(chosen, out, threshold)}")


@app.command()
def quantise(
    project: Path,
    model: Annotated[str | None, typer.Option(help="By default, the one that the project uses.")] = None,
) -> None:
    """Add an INT8 copy of a model, if it is faster here and as accurate on the project's finished photos."""
    from skysift.detection import quantising
    from skysift.store.project import Project

    with Project(project) as opened, console_progress() as progress:
        chosen = opened.model(model)
        verdict = quantising.quantise(project, chosen, progress=progress)
        if verdict.added:
            opened.carry_choices(chosen, verdict.added)
    typer.echo(verdict)
