"""The Review page."""

from skysift_app.shell.page import Page


class ReviewPage(Page):
    pass
