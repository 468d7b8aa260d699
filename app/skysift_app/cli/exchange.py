"""`skysift exchange`."""

COMMANDS: dict[str, object] = {}
