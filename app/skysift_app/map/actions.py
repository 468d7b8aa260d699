"""The Map page's rows of the table of actions."""

from skysift_app.shell.action import Action

ARROWS = {"Left": (1, 0), "Right": (-1, 0), "Up": (0, 1), "Down": (0, -1)}

ACTIONS = (
    Action("map.next", "Next object", "step_object", ("Tab",), "Edit", arguments=(1,), in_view=True),
    Action("map.previous", "Previous object", "step_object", ("Shift+Tab",), "Edit", arguments=(-1,), in_view=True),
    Action("map.nearest", "Also select the nearest object", "select_nearest", ("N",), "Edit"),
    Action("map.open", "Open in editor", "confirm", ("Return", "Enter"), "Edit", "vector-square", in_view=True),
    Action("map.accept", "Accept", "decide", ("Shift+Return", "Shift+Enter"), "Edit", "check", (True,)),
    Action("map.reject", "Reject", "decide", ("Del", "Backspace"), "Edit", "close", (False,)),
    Action("map.copy", "Copy coordinates", "copy", ("Ctrl+C",), "Edit", "content-copy"),
    Action("map.join", "Join", "join", ("J",), "Edit", "call-merge"),
    Action("map.split", "Split off", "split", ("X",), "Edit", "call-split"),
    Action("map.escape", "Stop drawing, or select nothing", "escape", ("Esc",), in_view=True),
    Action("map.draw", "Draw area", "area.draw", ("W",), "Edit", "vector-polygon"),
    Action("map.import", "Import area…", "area.choose_file", (), "Edit", "import"),
    Action("map.clear", "Clear area", "area.clear", (), "Edit", "selection-remove"),
    Action("map.flight", "Edit flight…", "edit_flight", ("E",), "Edit", "pencil-outline"),
    Action("map.count", "Count again", "counter.restart", ("F5",), "Edit", "refresh"),
    Action("map.fit", "Fit the flight", "view.fit", ("Ctrl+F",), "View", "fit-to-screen-outline"),
    Action("map.in", "Zoom in", "view.zoom_by", ("+", "="), "View", arguments=(1.5,)),
    Action("map.out", "Zoom out", "view.zoom_by", ("-",), "View", arguments=(1 / 1.5,)),
    *(
        Action(f"map.{key.lower()}", f"Pan {key.lower()}", "view.pan", (key,), arguments=shift, in_view=True)
        for key, shift in ARROWS.items()
    ),
)
