"""The Review page's rows of the table of actions."""

from skysift_app.shell.action import Action

ENTER, DELETE = ("Return", "Enter"), ("Del", "Backspace")


def _shifted(keys: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"Shift+{key}" for key in keys)


ACTIONS = (
    Action("review.accept", "Accept the picked crops", "sheet.decide_picked", ENTER, "Edit", "check", (True,), True),
    Action("review.reject", "Reject the picked crops", "sheet.decide_picked", DELETE, "Edit", "close", (False,), True),
    Action(
        "review.accept_rest", "Accept the rest of the screenful", "sheet.decide_rest", _shifted(ENTER), "Edit",
        "check-all", (True,), in_view=True,
    ),
    Action(
        "review.reject_rest", "Reject the rest of the screenful", "sheet.decide_rest", _shifted(DELETE), "Edit",
        "close-box-multiple-outline", (False,), in_view=True,
    ),
    *(
        Action(f"review.class.{n}", f"Accept as class {n}", "sheet.reclass_at", (str(n % 10),), arguments=(n - 1,))
        for n in range(1, 11)
    ),
    Action("review.open", "Open the crop in its photo", "sheet.open_current", ("E",), "Edit", "vector-square-edit"),
    Action("review.previous", "Previous screenful", "sheet.turn", ("A",), "View", arguments=(-1,)),
    Action("review.next", "Next screenful", "sheet.turn", ("D",), "View", arguments=(1,)),
    Action("review.larger", "Larger crops", "sheet.zoom", ("+", "="), "View", "magnify-plus-outline", (1.25,)),
    Action("review.smaller", "Smaller crops", "sheet.zoom", ("-",), "View", "magnify-minus-outline", (0.8,)),
    Action("review.refresh", "Refresh the crops", "load", ("R", "F5"), "View", "refresh"),
    Action("review.similar", "Find similar", "find_like_picked", ("F",), "Assist", "image-multiple-outline"),
    Action("review.discard", "Discard the look-alikes", "discard_look_alikes", (), "Assist"),
    Action("review.check", "Check photos for misses", "check_for_misses", ("M",), "Assist", "image-check-outline"),
)  # fmt: skip
