"""The rows of the table of actions for the tools that save work."""

from skysift_app.shell.action import Action

ACTIONS = (
    Action("assist.click", "Click to box", "assist.toggle_clicking", ("C",), "Assist", "cursor-default-click-outline"),
    Action("assist.sam", "Click to box with SAM 2.1", "assist.toggle_sam", ("Shift+C",), "Assist"),
    Action("assist.sam_folder", "Use SAM 2.1 from a folder…", "assist.choose_sam_folder", (), "Assist"),
    Action("assist.similar", "Find similar", "assist.find_similar", ("F",), "Assist", "image-multiple-outline"),
    Action(
        "assist.next", "Next most useful photo", "assist.tour.next_useful", ("U",), "Assist", "lightbulb-on-outline"
    ),
)
