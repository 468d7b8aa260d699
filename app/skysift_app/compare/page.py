"""The Compare page."""

from skysift_app.shell.page import Page


class ComparePage(Page):
    pass
