"""`skysift compare`."""

COMMANDS: dict[str, object] = {}
