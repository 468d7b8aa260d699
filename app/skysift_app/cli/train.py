"""`skysift train`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from skysift.core.errors import InputError
from skysift.core.wording import some
from skysift_app.cli.console import console_progress

if TYPE_CHECKING:
    from skysift.models.card import Model
    from skysift.store.project import Project
    from skysift.training.recipe import Settings

EXPERT = "Expert"


def train(
    project: Path,
    minutes: Annotated[float, Option(help="For everything, validation and export included.")] = 10,
    architecture: Annotated[str | None, Option(help="A bundled name or a YAML file.")] = None,
    start: Annotated[str | None, Option("--from", help="A model's name or path, or 'none'.")] = None,
    name: Annotated[str | None, Option(help="For the new model.")] = None,
    use: Annotated[bool, Option("--use", help="Make it the project's default, unless it came out worse.")] = False,
    resume: Annotated[bool, Option("--resume", help="Go on with the last interrupted run, as it was set.")] = False,
    steps: Annotated[int | None, Option(help="In place of the time.", rich_help_panel=EXPERT)] = None,
    seed: Annotated[int, Option(rich_help_panel=EXPERT)] = 0,
    preset: Annotated[str, Option(help="standard or article.", rich_help_panel=EXPERT)] = "standard",
    changes: Annotated[
        list[str] | None, Option("--set", help="Change the recipe, as in mosaic=0.", rich_help_panel=EXPERT)
    ] = None,
    box_loss: Annotated[str | None, Option(help="ciou or focal-eiou.", rich_help_panel=EXPERT)] = None,
    suppression: Annotated[str | None, Option(help="nms or soft-nms.", rich_help_panel=EXPERT)] = None,
    device: Annotated[str, Option(help="auto, cpu, cuda or mps.", rich_help_panel=EXPERT)] = "auto",
    processes: Annotated[int | None, Option(help="One for each GPU, unless given.", rich_help_panel=EXPERT)] = None,
) -> None:
    """Fine-tune a model on the project's finished ground."""
    began_s = time.time()
    from skysift.store.project import Project
    from skysift.training.launch import execute, prepare, reopen
    from skysift.training.readiness import assess
    from skysift.training.runs import list_runs

    chosen = {"minutes": minutes, "steps": steps, "seed": seed, "name": name, "device": device, "processes": processes}
    network = {"architecture": architecture, "start": start, "box_loss": box_loss, "suppression": suppression}
    settings = _settings(preset, changes or [], chosen | network)
    with console_progress() as progress:
        # The project is closed again while the model trains, so that a window can open it.
        with Project(project) as opened:
            if not resume:
                job = prepare(opened, settings, progress=progress)
            elif interrupted := [run for run in list_runs(opened) if run.interrupted]:
                job = reopen(opened, interrupted[-1])
            else:
                raise InputError(f"{opened.name} has no interrupted run to go on with.")
            for warning in assess(opened).warnings:
                progress.notice(warning)
        result = execute(job, began_s, progress=progress)
    with Project(project, read_only=True) as opened:
        model = opened.models.find(result.model_id)
        typer.echo(f"Trained {model.card.name} in {some(result.steps, 'step')}. {result.verdict}")
        typer.echo(f"Suggested threshold {result.threshold:.2f}. {model.card.terms}".strip())
    if use:
        with Project(project) as opened:
            typer.echo(_use_unless_worse(opened, model))


def _use_unless_worse(project: Project, model: Model) -> str:
    from skysift.evaluation.comparison import DECIDING, compare
    from skysift.store.ground import Split

    if project.ground.patches(Split.VALIDATION):
        # On the whole validation set, of which the run may have scored only a sample.
        with console_progress() as progress:
            change = (
                compare(project, [project.default_model, model], progress=progress).differences[0].changes.get(DECIDING)
            )
        if change and change.points < 0:
            return f"{project.default_model.card.name} stays the default: it scores {-change.points:.1f} points higher."
    project.set_default_model(model)
    return "It is now the project's default model."


def _settings(preset: str, changes: list[str], chosen: dict[str, Any]) -> Settings:
    from pydantic import ValidationError

    from skysift.training.recipe import PRESETS, Settings

    if preset not in PRESETS:
        raise InputError(f"There is no preset '{preset}'. There are: {', '.join(PRESETS)}")
    recipe = PRESETS[preset].model_dump() | dict(change.partition("=")[::2] for change in changes)
    try:
        return Settings.model_validate(chosen | {"recipe": recipe})
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["type"] == "extra_forbidden":
            keys = ", ".join(PRESETS[preset].model_dump())
            raise InputError(f"The recipe has no key '{fault['loc'][-1]}'. It has: {keys}") from error
        raise InputError(f"{fault['loc'][-1]} cannot be '{fault['input']}'. {fault['msg']}.") from error
