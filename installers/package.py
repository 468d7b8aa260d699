"""Build this system's desktop package into dist/, from the environment that runs this script.

docs/installing.md says how to make that environment, with the CPU or the GPU build of torch.
"""

import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

from bootstrap import LIBRARIES, ROOT
from skysift_resources import ICON

DESKTOP, BUILD, DIST = ROOT / "installers" / "desktop", ROOT / "build", ROOT / "dist"
VERSION = version("skysift")


def run(*command: object, **variables: str) -> None:
    subprocess.run(list(map(str, command)), check=True, env=os.environ | variables)


def freeze() -> Path:
    BUILD.mkdir(exist_ok=True)
    icon = QImageReader(str(ICON))
    icon.setScaledSize(QSize(512, 512))
    icon.read().save(str(BUILD / "skysift.png"))
    frozen = BUILD / "frozen"
    # Only one library of each name is packed, and Python's modules may need their own newer one, not the system's.
    own_first = {"LD_LIBRARY_PATH": str(Path(sys.base_prefix, "lib"))}
    options = "--noconfirm", "--workpath", BUILD, "--distpath", frozen
    run(sys.executable, "-m", "PyInstaller", *options, DESKTOP / "skysift.spec", **own_first)
    return frozen


def debian_package(frozen: Path) -> None:
    tree = BUILD / "debian"
    shutil.rmtree(tree, ignore_errors=True)
    copies = {
        DESKTOP / "skysift.desktop": "usr/share/applications",
        ICON: "usr/share/icons/hicolor/scalable/apps",
        ROOT / "LICENSE": "usr/share/doc/skysift",
    }
    for folder in ("DEBIAN", "opt", "usr/bin", *copies.values()):
        (tree / folder).mkdir(parents=True)
    for file, folder in copies.items():
        shutil.copy(file, tree / folder)
    (frozen / "skysift").rename(tree / "opt/skysift")
    (tree / "usr/bin/skysift").symlink_to("/opt/skysift/skysift")
    control = {
        "Package": "skysift",
        "Version": VERSION,
        "Architecture": subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip(),
        "Maintainer": "The Skysift project",
        "Section": "graphics",
        "Depends": ", ".join(LIBRARIES.values()),
        "Description": "Find, check and count objects in drone imagery",
    }
    (tree / "DEBIAN/control").write_text("".join(f"{key}: {value}\n" for key, value in control.items()))
    run("dpkg-deb", "--root-owner-group", "-Zzstd", "-z3", "--build", tree, DIST)


def windows_installer(frozen: Path) -> None:
    run("iscc", f"/DVersion={VERSION}", f"/DSource={frozen / 'skysift'}", f"/O{DIST}", DESKTOP / "skysift.iss")


def macos_image(frozen: Path) -> None:
    run(
        "hdiutil",
        "create",
        "-ov",
        "-volname",
        "Skysift",
        "-srcfolder",
        frozen / "Skysift.app",
        DIST / f"skysift-{VERSION}.dmg",
    )


PACKAGERS = {"linux": debian_package, "win32": windows_installer, "darwin": macos_image}

if __name__ == "__main__":
    DIST.mkdir(exist_ok=True)
    PACKAGERS[sys.platform](freeze())
