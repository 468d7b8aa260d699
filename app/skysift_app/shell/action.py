"""A command as data."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Action:
    id: str
    text: str
    run: str
    """The method to call, as a dotted path from the page or the window. Pages load late, so it is a name."""
    keys: tuple[str, ...] = ()
    menu: str = ""
    icon: str = ""
    arguments: tuple[object, ...] = ()
    in_view: bool = False
    """Its keys work only while the page's main view has the keyboard, since Tab, Space and arrows have other uses."""
    needs_project: bool = True
    starts_group: bool = False
    """Its menu has a line above it."""
