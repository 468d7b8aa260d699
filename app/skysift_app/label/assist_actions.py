"""The rows of the table of actions for the tools that save work."""

from skysift_app.shell.action import Action

ACTIONS: tuple[Action, ...] = ()
