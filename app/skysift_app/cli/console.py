"""Showing a job's progress on stderr, and laying out tables."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from skysift.core.progress import Notice, Progress, Progressed


@contextmanager
def console_progress() -> Iterator[Progress]:
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.MofNCompleteColumn()
    display = bars.Progress(*columns, bars.TimeRemainingColumn(), console=console, redirect_stdout=False)
    with ExitStack() as shown:
        tasks: dict[str, bars.TaskID] = {}

        def show(event: object) -> None:
            if isinstance(event, Notice):
                console.print(event.message)
            elif isinstance(event, Progressed):
                if not tasks:  # not before, since an empty display leaves a blank line
                    shown.enter_context(display)
                if event.stage not in tasks:
                    tasks[event.stage] = display.add_task(event.stage, total=None)
                display.update(tasks[event.stage], completed=event.done, total=event.total or None)

        yield Progress(show)


def aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)
