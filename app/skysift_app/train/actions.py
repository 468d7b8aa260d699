"""The Train page's rows of the table of actions."""

from skysift_app.shell.action import Action

ACTIONS: tuple[Action, ...] = ()
