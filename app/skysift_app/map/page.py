"""The Map page."""

from skysift_app.shell.page import Page


class MapPage(Page):
    pass
