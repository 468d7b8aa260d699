"""The Train page's rows of the table of actions."""

from skysift_app.shell.action import Action

ACTIONS = (
    Action("train.start", "Train", "start", ("Ctrl+Return",), icon="play"),
    Action("train.pause", "Pause or continue training", "runner.toggle_pause", ("Ctrl+P",), icon="pause"),
)
