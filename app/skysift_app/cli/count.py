"""`skysift count`."""

COMMANDS: dict[str, object] = {}
