"""Where Skysift keeps its own files, and what it tells other libraries before they load."""

import os
from pathlib import Path

import platformdirs


def _folder(name: str, usual: Path) -> Path:
    home = os.environ.get("SKYSIFT_HOME")
    return Path(home, name) if home else usual


def config_folder() -> Path:
    return _folder("config", platformdirs.user_config_path("Skysift", appauthor=False))


def cache_folder() -> Path:
    return _folder("cache", platformdirs.user_cache_path("Skysift", appauthor=False))


def log_folder() -> Path:
    return _folder("logs", platformdirs.user_log_path("Skysift", appauthor=False))


def projects_folder() -> Path:
    return _folder("projects", platformdirs.user_documents_path() / "Skysift")


def usable_cores() -> int:
    """Physical cores that this process may run on: a second thread on a core adds nothing to a convolution."""
    import psutil

    allowed = os.process_cpu_count() or 1
    return int(min(allowed, psutil.cpu_count(logical=False) or allowed))


def keep_libraries_offline() -> None:
    """Turn off reporting home, downloads and unpickling. Each library reads these once, on import."""
    os.environ.update(
        YOLO_OFFLINE="1",
        YOLO_AUTOINSTALL="False",
        YOLO_VERBOSE="False",
        YOLO_CONFIG_DIR=str(config_folder()),
        ULTRALYTICS_SAFE_LOAD="1",
        ORT_DISABLE_TELEMETRY="1",
        OPENVINO_TELEMETRY_OPTOUT="1",
        HF_HUB_DISABLE_TELEMETRY="1",
        PROJ_NETWORK="OFF",
        # GDAL would otherwise write .aux.xml files beside the user's imagery.
        GDAL_PAM_ENABLED="NO",
    )
