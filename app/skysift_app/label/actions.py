"""The Label page's rows of the table of actions."""

from skysift_app.label import assist_actions
from skysift_app.shell.action import Action

ARROWS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}

ACTIONS = (
    Action("photo.previous", "Previous photo", "filmstrip.step", ("A",), "Photo", "chevron-left", (-1,)),
    Action("photo.next", "Next photo", "filmstrip.step", ("D",), "Photo", "chevron-right", (1,)),
    Action("photo.done", "Done and next", "finish_photo", ("Space",), "Photo", "check-circle-outline", in_view=True),
    Action("photo.reopen", "Mark not done", "editor.reopen", ("Shift+Space",), "Photo", in_view=True),
    Action("photo.detect", "Detect in this photo", "detect", ("I",), "Photo", "image-search-outline"),
    Action("box.draw", "Draw a box", "tool.start_drawing", ("W", "R", "N"), "Edit", "vector-square-plus"),
    Action("box.ignore", "Draw an ignore region", "tool.start_ignoring", ("G",), "Edit", "texture-box"),
    Action("box.escape", "Stop drawing, or select nothing", "tool.escape", ("Esc",), in_view=True),
    Action("box.next", "Next box", "step_box", ("Tab",), "Edit", arguments=(1,), in_view=True),
    Action("box.previous", "Previous box", "step_box", ("Shift+Tab",), "Edit", arguments=(-1,), in_view=True),
    Action("box.all", "Select all", "editor.select_all", ("Ctrl+A",), "Edit", in_view=True),
    Action("box.accept", "Accept", "accept", ("Return", "Enter"), "Edit", "check", in_view=True),
    Action(
        "box.accept_all", "Accept all shown", "editor.accept_all", ("Shift+Return", "Shift+Enter"), "Edit", "check-all"
    ),
    Action("box.delete", "Reject or delete", "delete", ("Del", "Backspace"), "Edit", "close", in_view=True),
    Action("box.occlusion", "Cycle occlusion", "editor.cycle_occlusion", ("Q",), "Edit"),
    *(
        Action(f"class.{n}", f"Class {n}", "editor.choose_class_at", (str(n % 10),), arguments=(n - 1,))
        for n in range(1, 11)
    ),
    *(
        Action(f"nudge.{key.lower()}", f"Nudge {key.lower()}", "editor.nudge", (key,), arguments=shift, in_view=True)
        for key, shift in ARROWS.items()
    ),
    Action("view.fit", "Fit the photo", "view.fit", ("Ctrl+F",), "View", "fit-to-screen-outline"),
    Action("view.in", "Zoom in", "view.zoom_by", ("+", "="), "View", arguments=(1.5,)),
    Action("view.out", "Zoom out", "view.zoom_by", ("-",), "View", arguments=(1 / 1.5,)),
    Action("view.hide", "Hide or show boxes", "toggle_boxes", ("H",), "View", "eye-off-outline"),
    *assist_actions.ACTIONS,
)
