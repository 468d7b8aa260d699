"""The Label page's rows of the table of actions."""

from functools import partial

from skysift_app.label import assist_actions
from skysift_app.shell.action import Action

ARROWS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}
ARROW_USES = (
    ("nudge", "Nudge {}", "nudge", "", 1),
    ("shove", "Nudge {} by 10 px", "nudge", "Shift+", 10),
    ("stretch", "Resize {}", "editor.stretch", "Ctrl+", 1),
)
CLASS_KEYS = tuple(f"{modifier}{digit}" for modifier in ("", "Alt+") for digit in "1234567890")
in_view = partial(Action, in_view=True)

ACTIONS = (
    Action("photo.previous", "Previous photo", "filmstrip.step", ("A",), "Photo", "chevron-left", (-1,)),
    Action("photo.next", "Next photo", "filmstrip.step", ("D",), "Photo", "chevron-right", (1,)),
    in_view("photo.done", "Done and next", "deciding.finish", ("Space",), "Photo", "check-circle-outline"),
    in_view("photo.reopen", "Mark not done", "deciding.reopen", ("Shift+Space",), "Photo"),
    Action("sweep.toggle", "Sweep a screen at a time", "sweep.toggle", ("S",), "Photo", "view-grid-plus-outline"),
    in_view("sweep.skip", "Skip this screen", "sweep.step", ("PgDown",), "Photo", arguments=(1,)),
    in_view("sweep.back", "Back a screen", "sweep.step", ("PgUp",), "Photo", arguments=(-1,)),
    Action("ground.done", "Mark a rectangle done", "tool.start", ("Shift+S",), "Photo", arguments=("DONE",)),
    Action("photo.detect", "Detect in this photo", "detect", ("I",), "Photo", "image-search-outline"),
    Action("remark.flag", "Flag or unflag", "side.remarks.toggle_flag", ("M",), "Photo", "flag-outline"),
    Action("remark.note", "Write a note", "side.remarks.write_note", ("T",), "Photo", "text"),
    Action("remark.next", "Next flag or note", "deciding.next_remark", ("Shift+M",), "Photo"),
    Action("photo.remove", "Remove from the project", "remove_photo", ("Ctrl+Del",), "Photo", "image-remove"),
    Action("box.draw", "Draw a box", "tool.start", ("W", "R", "N"), "Edit", "vector-square-plus", ("DRAW",)),
    Action("box.ignore", "Draw an ignore region", "tool.start", ("G",), "Edit", "texture-box", ("IGNORE",)),
    in_view("box.escape", "Stop drawing, or select nothing", "tool.escape", ("Esc",)),
    in_view("box.next", "Next box", "deciding.step_box", ("Tab",), "Edit", arguments=(1,)),
    in_view("box.previous", "Previous box", "deciding.step_box", ("Shift+Tab",), "Edit", arguments=(-1,)),
    in_view("box.all", "Select all", "editor.select_all", ("Ctrl+A",), "Edit"),
    in_view("box.accept", "Accept", "deciding.accept", ("Return", "Enter"), "Edit", "check"),
    in_view(
        "box.accept_all",
        "Accept all shown",
        "deciding.accept_all",
        ("Shift+Return", "Shift+Enter"),
        "Edit",
        "check-all",
    ),
    in_view("box.delete", "Reject or delete", "deciding.delete", ("Del", "Backspace"), "Edit", "close"),
    Action("box.occlusion", "Cycle occlusion", "editor.cycle_occlusion", ("Q",), "Edit"),
    in_view("box.coordinates", "Copy coordinates", "position.copy", ("Ctrl+C",), "Edit", "content-copy"),
    Action("class.named", "Choose a class by name", "side.classes.choose_by_name", ("E",), "Edit"),
    Action("class.up", "Move the class up", "side.classes.move_chosen", ("Alt+Up",), arguments=(-1,)),
    Action("class.down", "Move the class down", "side.classes.move_chosen", ("Alt+Down",), arguments=(1,)),
    *(
        Action(f"class.{place + 1}", f"Class {place + 1}", "editor.choose_class_at", (key,), arguments=(place,))
        for place, key in enumerate(CLASS_KEYS)
    ),
    *(
        in_view(f"{use}.{key.lower()}", words.format(key.lower()), run, (modifier + key,), arguments=(px * x, px * y))
        for use, words, run, modifier, px in ARROW_USES
        for key, (x, y) in ARROWS.items()
    ),
    Action("view.fit", "Fit the photo", "deciding.zoom_out", ("Ctrl+F",), "View", "fit-to-screen-outline"),
    Action("view.in", "Zoom in", "view.zoom_by", ("+", "="), "View", arguments=(1.5,)),
    Action("view.out", "Zoom out", "view.zoom_by", ("-",), "View", arguments=(1 / 1.5,)),
    Action("view.hide", "Hide boxes", "toggle_boxes", ("H",), "View", "eye-off-outline"),
    Action("view.display", "Brightness, contrast and bands", "toggle_display", ("B",), "View", "contrast-circle"),
    Action("score.lower", "Show more suggestions", "side.step_score", (",",), "View", arguments=(-5,)),
    Action("score.raise", "Show fewer suggestions", "side.step_score", (".",), "View", arguments=(5,)),
    *assist_actions.ACTIONS,
)
