"""`skysift compare`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skysift_app.cli.console import aligned, console_progress

if TYPE_CHECKING:
    from skysift.evaluation.comparison import Comparison


def compare(
    project: Path,
    models: Annotated[list[str], typer.Argument(help="Names or paths. The others are set against the first.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure as JSON.")] = False,
    out: Annotated[Path | None, typer.Option(help="Also write a .csv, .json or .html file.")] = None,
) -> None:
    """Judge one or more models on the project's validation set."""
    from skysift.core.errors import ProjectError
    from skysift.evaluation import comparison
    from skysift.evaluation.export import as_data, writer_for
    from skysift.evaluation.validation_set import assign_splits
    from skysift.store.project import Project

    write = writer_for(out) if out else None
    with Project(project, read_only=True) as opened, console_progress() as progress:
        chosen = [opened.models.find(model) for model in models]
        try:
            with Project(project) as writable:
                assign_splits(writable)
        except ProjectError:
            progress.notice(
                f"{opened.name} is open elsewhere or cannot be written, so its validation set is used as it stands."
            )
        result = comparison.compare(opened, chosen, progress=progress)
    if write:
        write(result)
    if as_json:
        typer.echo(json.dumps(as_data(result, models), indent=2))
    else:
        _print(result)


def _print(result: Comparison) -> None:
    from skysift.evaluation import summary

    for table in (*summary.figure_tables(result), summary.cost_table(result)):
        rows = [[cell.text for cell in row] for row in table.rows]
        typer.echo(f"{table.title}\n{aligned([table.headings, *rows])}\n")
    for line in (summary.basis(result), *(note.text for note in summary.notes(result)), result.verdict):
        if line:
            typer.echo(line)
