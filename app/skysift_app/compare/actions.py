"""The Compare page's rows of the table of actions."""

from skysift_app.shell.action import Action

ACTIONS: tuple[Action, ...] = (
    Action("compare.previous", "Previous photo", "step_photo", ("A",), icon="chevron-left", arguments=(-1,)),
    Action("compare.next", "Next photo", "step_photo", ("D",), icon="chevron-right", arguments=(1,)),
    Action("compare.fit", "Fit the photo", "fit_photo", ("Ctrl+F",), icon="fit-to-screen-outline"),
    Action("compare.export", "Export…", "choose_export", ("Ctrl+S",), icon="export-variant"),
)
