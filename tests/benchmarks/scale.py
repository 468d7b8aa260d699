"""Time and memory of the window at survey size, each at the usual size and ten times it.

Run it under `xvfb-run -s "-screen 0 1920x1080x24"` for software rendering. Every measure runs in a new process with
a new home folder, so each is a very first run. Memory is the peak of that process and its workers together.
"""

import argparse
import os
import pkgutil
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

# Name: the fixture, its options, the measure, the unit of size, and the sizes.
CASES = {
    "first-run": ("one_photo", {}, "first_run", "MP", (9,)),
    "canvas": ("crowded_photos", {}, "canvas", "boxes", (1000, 10_000, 100_000)),
    "survey": ("survey", {}, "survey", "photos of 40 boxes", (5000, 50_000)),
    "adding": ("many_photos", {}, "adding", "photos", (5000, 50_000)),
    "mosaic": ("mosaic", {"overviews": True}, "mosaic", "px a side", (12_650, 40_000)),
    "bare-mosaic": ("mosaic", {"overviews": False}, "mosaic", "px a side, no overviews", (12_650, 40_000)),
    "detect": ("worked_mosaic", {}, ("detect",), "px a side, 2 % ground", (12_650, 40_000)),
    "train": ("worked_mosaic", {}, ("train", "--minutes", "0.3"), "px a side", (12_650, 40_000)),
}


def measure(name, folder, launched_s):
    extra = [float(launched_s)] if name == "first_run" else []
    for what, *figures in pkgutil.resolve_name(name if ":" in name else f"scale_measures:{name}")(Path(folder), *extra):
        print(f"  {what:36}", *(f"{figure:8.2f}" for figure in figures), flush=True)


def watch(command, home):
    import psutil

    process, peak, began = psutil.Popen(command, env=os.environ | {"SKYSIFT_HOME": home}), 0, time.time()
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
        time.sleep(0.25)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    print(f"  {'whole run, s':36} {time.time() - began:8.2f}\n  {'peak memory, MB':36} {peak / 2**20:8.0f}", flush=True)


def run(case, recipe, size, store, *, prepare_only):
    fixture, options, how, unit, _ = recipe
    if not (folder := store / "-".join(map(str, (fixture, size, *options.values())))).exists():
        import scale_fixtures

        folder.mkdir(parents=True)
        getattr(scale_fixtures, fixture)(folder, size, **options)
    if prepare_only:
        return
    print(f"{case}: {size:,} {unit}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        if (folder / "project.skysift").exists():
            shutil.copytree(folder / "project.skysift", Path(scratch, "project.skysift"))
            for other in set(folder.iterdir()) - {folder / "project.skysift"}:
                Path(scratch, other.name).symlink_to(other.resolve())
            folder = Path(scratch)
            os.sync()  # or the first edit would wait for the copy
        if isinstance(how, str):
            watch([sys.executable, __file__, "--measure", how, folder, str(time.time())], scratch)
        else:
            watch([sys.executable, "-m", "skysift_app", how[0], folder / "project", *how[1:]], scratch)


def main(cases, description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", nargs="*", metavar="CASE[:SIZE]", help=", ".join(cases))
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the made data for later runs")
    parser.add_argument("--prepare", action="store_true", help="only make the data")
    parser.add_argument("--measure", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        return measure(*arguments.measure)
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["SKYSIFT_HOME"] = temporary
        for case, _, size in (choice.partition(":") for choice in arguments.cases or cases):
            for each in [int(size)] if size else cases[case][-1]:
                run(case, cases[case], each, arguments.keep or Path(temporary), prepare_only=arguments.prepare)


if __name__ == "__main__":
    main(CASES, __doc__)
