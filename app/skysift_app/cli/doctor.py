"""`skysift doctor`."""

import typer


def doctor() -> None:
    """Report versions, devices and back ends."""
    from skysift.doctor import SECTIONS

    for title, facts in SECTIONS.items():
        typer.echo(title)
        for name, value in facts():
            typer.echo(f"  {name:<26}{value}")
