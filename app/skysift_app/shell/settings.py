"""Choices that belong to the user and not to a project."""

from pathlib import Path

from PySide6.QtCore import QSettings

from skysift.core.environment import config_folder

RECENT_KEPT = 8


def settings() -> QSettings:
    return QSettings(str(config_folder() / "window.ini"), QSettings.Format.IniFormat)


def recent_projects() -> list[Path]:
    return [Path(line) for line in str(settings().value("recent", "")).splitlines() if Path(line).is_dir()]


def remember_project(folder: Path) -> None:
    folders = list(dict.fromkeys([folder, *recent_projects()]))[:RECENT_KEPT]
    settings().setValue("recent", "\n".join(map(str, folders)))
