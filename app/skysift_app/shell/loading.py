"""Importing pages and dialogs off the main thread, since the libraries behind them take up to a second."""

import pkgutil
from collections.abc import Callable
from typing import Any

from skysift_app.shell.session import Session

_loaded: dict[str, Any] = {}


def load(name: str) -> Any:
    """What "module:name" names. Not for the main thread."""
    return _loaded.setdefault(name, pkgutil.resolve_name(name))


def when_loaded(session: Session, name: str, then: Callable[[Any], object]) -> None:
    """Call `then` with what "module:name" names: at once, if it has been loaded before."""
    if name in _loaded:
        then(_loaded[name])
    else:
        session.run("", lambda _: load(name)).finished.connect(then)
