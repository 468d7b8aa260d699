"""The File menu's rows for imagery and labels."""

from skysift_app.shell.action import Action

ACTIONS = (Action("file.add", "Add photos…", "workspace.exchange.choose_imagery", (), "File", "image-plus-outline"),)
