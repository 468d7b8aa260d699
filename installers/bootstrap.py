"""Set Skysift up beside its source and start it, with nothing but Python.

python3 installers/bootstrap.py run [PATH]    open the window; any other `skysift` arguments work too
python3 installers/bootstrap.py test          run the tests; other arguments go to pytest
"""

import ctypes.util
import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
VERSION = (ROOT / ".python-version").read_text("utf-8").strip()
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# The system libraries that Qt and OpenCV load, each with its Debian package.
LIBRARIES = {
    "EGL": "libegl1",
    "GL": "libgl1",
    "X11-xcb": "libx11-xcb1",
    "dbus-1": "libdbus-1-3",
    "fontconfig": "libfontconfig1",
    "glib-2.0": "libglib2.0-0",
    "xcb-cursor": "libxcb-cursor0",
    "xcb-icccm": "libxcb-icccm4",
    "xcb-keysyms": "libxcb-keysyms1",
    "xcb-randr": "libxcb-randr0",
    "xcb-shape": "libxcb-shape0",
    "xcb-sync": "libxcb-sync1",
    "xcb-xfixes": "libxcb-xfixes0",
    "xkbcommon-x11": "libxkbcommon-x11-0",
}


def missing_packages(*, testing: bool) -> list[str]:
    missing = [package for library, package in LIBRARIES.items() if not ctypes.util.find_library(library)]
    if not importlib.util.find_spec("ensurepip"):
        missing.append(f"python{VERSION}-venv")
    if testing:
        missing += [
            package for program, package in (("xvfb-run", "xvfb"), ("xauth", "xauth")) if not shutil.which(program)
        ]
    return missing


def install_system_packages(packages: list[str]) -> None:
    if not shutil.which("apt-get"):
        print(
            f"If the window does not open, install your system's equivalents of: {' '.join(packages)}", file=sys.stderr
        )
        return
    command = f"apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y {shlex.join(packages)}"
    sudo = [] if os.geteuid() == 0 else ["sudo"] if sys.stdin.isatty() else ["sudo", "-n"]
    print(f"Installing system packages: {' '.join(packages)}", file=sys.stderr)
    if (sudo and not shutil.which("sudo")) or subprocess.call([*sudo, "sh", "-c", command]):
        sys.exit(f"Run this, then try again:\n  sudo apt-get update && sudo apt-get install -y {shlex.join(packages)}")


def install_skysift(*, testing: bool) -> None:
    """Install once for each version of pyproject.toml, so that later starts are quick and need no network."""
    wanted = f"{VERSION}\n{ROOT}\n{(ROOT / 'pyproject.toml').read_text('utf-8')}"
    stamp = ENVIRONMENT / ("installed-dev" if testing else "installed")
    if stamp.exists() and stamp.read_text("utf-8") == wanted:
        return
    print(f"Installing Skysift into {ENVIRONMENT}. The first time takes some minutes.", file=sys.stderr)
    made_by = ENVIRONMENT / "pyvenv.cfg"
    outdated = made_by.exists() and f"version = {VERSION}." not in made_by.read_text("utf-8")
    venv.create(ENVIRONMENT, clear=outdated, with_pip=True, symlinks=os.name != "nt")
    if subprocess.call(
        [PYTHON, "-m", "pip", "install", "--quiet", "--editable", ".[dev]" if testing else "."], cwd=ROOT
    ):
        sys.exit("The installation failed. It needs a network connection and about 8 GB of free space.")
    for done in (stamp, ENVIRONMENT / "installed"):
        done.write_text(wanted, "utf-8")


def hand_over(*arguments: str) -> int:
    """Run this script again on the Python that every library has a build for."""
    python = ["py", f"-{VERSION}"] if os.name == "nt" else [f"python{VERSION}"]
    if not shutil.which(python[0]):
        sys.exit(f"Skysift runs on Python {VERSION}, and {python[0]} was not found. Install it, then try again.")
    return subprocess.call([*python, __file__, *arguments])


def main(task: str = "", *arguments: str) -> int:
    if task not in ("run", "test"):
        sys.exit(__doc__)
    if not sys.version.startswith(f"{VERSION}."):
        return hand_over(task, *arguments)
    testing, linux = task == "test", sys.platform == "linux"
    if linux and (packages := missing_packages(testing=testing)):
        install_system_packages(packages)
    install_skysift(testing=testing)
    if not testing:
        return subprocess.call([PYTHON, "-m", "skysift_app", *arguments])
    screen = ["xvfb-run", "-a", "-s", "-screen 0 1920x1080x24"] if linux and shutil.which("xvfb-run") else []
    return subprocess.call([*screen, str(PYTHON), "-m", "pytest", *arguments], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
