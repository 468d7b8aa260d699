"""The Train page."""

from skysift_app.shell.page import Page


class TrainPage(Page):
    pass
