# PyInstaller's specification for every system. Run it through installers/package.py.
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules, copy_metadata

import skysift_app

icon = str(Path(workpath).parent / "skysift.png")
# Pages and workers are named in strings, and the others load their parts from compiled code.
hidden = [name for package in ("skysift", "skysift_app", "rasterio", "pyogrio") for name in collect_submodules(package)]
datas = collect_data_files("skysift.store.migrations", include_py_files=True, excludes=["**/__pycache__"])
for package in ("skysift_resources", "ultralytics", "rasterio", "pyogrio"):
    datas += collect_data_files(package)
datas += copy_metadata("skysift", recursive=True)

analysis = Analysis(
    [str(Path(skysift_app.__file__).with_name("__main__.py"))],
    hiddenimports=hidden,
    datas=datas,
    # OpenVINO and torchvision open their own libraries by name.
    binaries=[
        library
        for package in ("openvino", "torchvision")
        for library in collect_dynamic_libs(package, search_patterns=["*.so*", "*.dll", "*.dylib", "*.pyd"])
    ],
    # With setuptools, PyInstaller would import it at every start.
    excludes=["tkinter", "pytest", "mypy", "polars", "transformers", "dask", "distributed", "sahi", "triton", "setuptools"],
    hooksconfig={"matplotlib": {"backends": "Agg"}},
)
archive = PYZ(analysis.pure)
# Windows fixes for each program whether it has a console, so the menu entry starts a second one without.
programs = [
    EXE(archive, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon)
    for name, console in ({"skysift-window": False, "skysift": True} if sys.platform != "linux" else {"skysift": True}).items()
]
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="skysift")
if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="Skysift.app",
        icon=icon,
        bundle_identifier="app.skysift",
        info_plist={"CFBundleExecutable": "skysift-window", "LSBackgroundOnly": False, "NSHighResolutionCapable": True},
    )
