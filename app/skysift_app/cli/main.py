"""The `skysift` command."""

import multiprocessing
import sys
from typing import Annotated, Any

import typer

from skysift.core.errors import explain
from skysift_app.cli import compare, count, detect, doctor, exchange, models, project, train, window
from skysift_app.logs import LOG, log_path, start_logging

app = typer.Typer(
    help="Review drone survey imagery. `skysift [PATH]` opens the window, on a project or a folder of imagery.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
COMMANDS: dict[str, Any] = {
    "open": window.open_window,
    "demo": window.demo,
    "add": project.add,
    "import": exchange.import_,
    "export": exchange.export,
    "detect": detect.detect,
    "train": train.train,
    "compare": compare.compare,
    "models": models.app,
    "count": count.count,
    "info": project.info,
    "relink": project.relink,
    "restore": project.restore,
    "doctor": doctor.doctor,
}
for name, command in COMMANDS.items():
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=name)
    else:
        app.command(name)(command)


def _say_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"Skysift {version('skysift')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_say_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    multiprocessing.freeze_support()
    arguments = sys.argv[1:]
    # Before further words, one that is no command is a mistyped command, not a path.
    if not arguments or not (arguments[1:] or arguments[0] in COMMANDS or arguments[0].startswith("-")):
        arguments.insert(0, "open")
    try:
        start_logging()
        app(arguments, prog_name="skysift")
    except Exception as error:  # noqa: BLE001 - the user gets a message, and the log the traceback
        if (message := explain(error)) is None:
            LOG.exception("skysift %s failed", " ".join(arguments))
            message = f"Something went wrong: {error}\nThe details are in {log_path()}"
        sys.exit(f"skysift: {message}")
