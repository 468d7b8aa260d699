"""`skysift train`."""

COMMANDS: dict[str, object] = {}
