"""Keys and clicks to label a survey through Review and Click to box, against drawing every box; and hit rates.

Both ways end with a label of the right class on every object, at the IoU given, no other label, and every photo done.
Looking, pointing, panning and zooming are not counted for either. A drag aims at two corners, so it counts as two
clicks; the ratio is also given with a drag as one.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from hit_rates import click_rates, doubt_rates, similar_rates
from known_truth import as_one_class, prepare
from scripted_operator import Operator, by_hand

from driving import open_page
from skysift.assist.clickers import DetectorClicker, SamClicker
from skysift.models.catalogue import DEFAULT_MODEL, Catalogue
from skysift_app.shell.application import create_application
from skysift_app.shell.main_window import MainWindow
from support import DATA

PARTS = ("effort", "vehicles", "clicks", "similar", "doubts")
SETS = {"report": ("visdrone/val", "hit-uav/test-120"), "tune": ("visdrone/train", "hit-uav/train-60")}
THERMAL_CLASSES = "Person", "Car", "Bicycle"


def actions(counts, drag=2):
    return counts["keys"] + counts["clicks"] + drag * counts["drags"]


def effort(title, survey, min_iou, min_score):
    with survey.copy() as folder:
        window = MainWindow()
        window.resize(1920, 1080)
        window.show()
        window.activateWindow()
        open_page(window, folder)
        if min_score:
            window.workspace.session.set_min_score(min_score)
        operator = Operator(window, survey.truth, min_iou)
        operator.review()
        in_review = operator.counts.copy()
        operator.check_for_misses()
        (overlaps, unmatched), done = operator.outcome(), len(operator.session.project.ground.done_ids())
        window.close()
    hand, assisted = by_hand(survey.truth), operator.counts
    print(f"{title:22}{'keys':>8}{'clicks':>8}{'drags':>8}{'actions':>9}")
    rows = {"By hand": hand, "Review": in_review, "Check for misses": assisted - in_review, "Assisted": assisted}
    for name, counts in rows.items():
        print(f"{name:22}{counts['keys']:8,}{counts['clicks']:8,}{counts['drags']:8,}{actions(counts):9,}")
    twice, once = (actions(hand, drag) / actions(assisted, drag) for drag in (2, 1))
    print(f"1/{twice:.1f} of the actions (1/{once:.1f} with a drag as one); {dict(operator.seen)}")
    print(f"{len(overlaps):,} labels match at a mean IoU of {overlaps.mean():.2f}; {unmatched} unmatched; {done} done")


def first_photos(data, count, parent):
    """A copy of a set with only its first photos and their label files."""
    photos = sorted(data.rglob("*.jpg"))
    left_out = {photo.stem for photo in photos[count:]}
    return shutil.copytree(
        data, parent / "data" / data.name, ignore=lambda _, names: [n for n in names if Path(n).stem in left_out]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--set", choices=SETS, default="report", help="settings are chosen on 'tune' alone")
    parser.add_argument("--iou", type=float, default=0.5, help="the overlap at which the operator takes a box")
    parser.add_argument("--score", type=float, help="the working score, if not the model's own")
    parser.add_argument("--sam", type=Path, help="a folder with SAM 2.1, to measure its clicks too")
    parser.add_argument("--photos", type=int, help="use only this many of each set, for a quick trial")
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as parent:
        os.environ["SKYSIFT_HOME"] = parent
        drone, thermal = (DATA / name for name in SETS[chosen.set])
        if chosen.photos:
            drone, thermal = (first_photos(data, chosen.photos, Path(parent)) for data in (drone, thermal))
        surveys = {"VisDrone": (prepare(drone, Path(parent)), ("car", "pedestrian", "motor", "van"))}
        create_application()
        if "effort" in chosen.parts:
            effort("VisDrone, ten classes", surveys["VisDrone"][0], chosen.iou, chosen.score)
        if "vehicles" in chosen.parts:
            with as_one_class(surveys["VisDrone"][0], ("car", "van", "truck", "bus")) as vehicles:
                effort("Vehicles as one class", vehicles, chosen.iou, chosen.score)
        if {"clicks", "similar"} & set(chosen.parts):
            surveys["HIT-UAV"] = prepare(thermal, Path(parent), THERMAL_CLASSES), THERMAL_CLASSES
        for title, (survey, names) in surveys.items():
            if "clicks" in chosen.parts:
                clicker = DetectorClicker(Catalogue().find(DEFAULT_MODEL))
                print(f"Click to box, {title}:", click_rates(survey, clicker))
                if chosen.sam:
                    print("  SAM 2.1, one a photo:", click_rates(survey, SamClicker(chosen.sam), most=1))
            if "similar" in chosen.parts:
                with survey.copy() as folder:
                    for name in names:
                        print(f"Find similar, {title}, {name}:", similar_rates(folder, survey, name))
        if "doubts" in chosen.parts:
            for kind, words in doubt_rates(surveys["VisDrone"][0]):
                print(f"Doubtful labels, VisDrone, {kind}: {words}")


if __name__ == "__main__":
    main()
