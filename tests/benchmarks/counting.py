"""How right and how fast counting is on rendered surveys. `--photos 1000` times a full-size flight."""

import argparse
import math
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from flying import add_labelled, flooded, misses_m
from skysift.core.progress import Progress
from skysift.demo.survey import SurveyPlan, render_survey
from skysift.detection.batch import detect_project
from skysift.geo.counting import count_objects
from skysift.geo.mosaic import overview
from skysift.store.intake import add_imagery
from skysift.store.project import Project
from support import DATA


def timed(job, *arguments):
    began = time.perf_counter()
    return job(*arguments), time.perf_counter() - began


def accuracy(folder, seed):
    plan = SurveyPlan(strips=5, photos_a_strip=8, seed=seed, gps_noise_m=2.5, heading_noise_deg=8, flights=2)
    survey = render_survey(folder / "photos", plan)
    with Project(folder / "detected", create=True) as project:
        add_imagery(project, [survey.folder])
        project.classes.add("vehicle")
        detect_project(project, project.default_model)
        detected = count_objects(project, 0.25).flights
    with Project(folder / "water", create=True) as project:
        add_labelled(project, flooded(survey, folder / "flooded"))
        water = count_objects(project).flights
    print("GPS noise 2.5 m, heading noise 8°    truth  boxes  objects  standing  median miss")
    for title, counts in (("detected", detected), ("true boxes, no texture", water)):
        for flight, counted in enumerate(counts):
            objects, miss_m = counted.objects, np.median(misses_m(survey, counted, flight))
            figures = len(survey.car_ids(flight)), len(counted.sightings), len(objects), (~objects.may_have_moved).sum()
            print(f"{f'Flight {flight + 1}, {title}':36}" + "{:6}{:7}{:9}{:10}".format(*figures) + f"{miss_m:11.1f} m")


def speed(title, project, truth=""):
    (first,), first_s = timed(lambda: count_objects(project).flights)
    again_s, map_s = timed(count_objects, project)[1], timed(overview, project, first.registration, Progress())[1]
    photos, memory_mb = len(first.flight.images), psutil.Process().memory_info().rss / 1e6
    print(
        f"{title:24}{len(first.registration.ties):7}{first_s:9.1f} s{first_s / photos:9.3f} s{again_s:8.2f} s"
        f"{map_s:7.1f} s{memory_mb:7.0f} MB{f'{len(first.objects)} of {truth}' if truth else '':>16}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, nargs="*", default=[50, 200], help="sizes of flight to time")
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--no-accuracy", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["SKYSIFT_HOME"] = name
        if not options.no_accuracy:
            accuracy(folder / "accuracy", options.seed)
        print(f"\n{'':24}  pairs  first count    a photo     again      map    memory  objects, truth")
        for photos in options.photos:
            strips = max(n for n in range(1, math.isqrt(photos) + 1) if photos % n == 0)
            plan = SurveyPlan(strips, photos // strips, seed=options.seed, gps_noise_m=2.5, heading_noise_deg=8)
            survey = render_survey(folder / str(photos), plan)
            with Project(folder / f"{photos}.skysift", create=True) as project:
                add_labelled(project, survey)
                speed(f"{photos} photos, 1.2 MP", project, len(survey.car_ids()))
        if DATA.is_dir():
            with Project(folder / "real", create=True) as project:
                add_imagery(project, [DATA / "brighton-beach"])
                speed("12 real photos, 9 MP", project)


if __name__ == "__main__":
    main()
