"""A labelled folder as an unlabelled, searched project, with the truth held apart."""

import shutil
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from skysift.core.boxes import Boxes
from skysift.core.overlap import iou
from skysift.detection.batch import detect_project
from skysift.formats.importing import import_labels
from skysift.store.project import Project

AIM_ERROR = 0.1
"""The standard deviation of a click from an object's middle, as a share of its width and height."""


@dataclass(frozen=True)
class Survey:
    folder: Path
    truth: dict[int, Boxes]

    @contextmanager
    def copy(self):
        with tempfile.TemporaryDirectory() as parent:
            yield shutil.copytree(self.folder, Path(parent, self.folder.name))


def prepare(data, parent, classes=None):
    """The truth's ignore regions stay in the project: they are nobody's work."""
    classes_file = classes and parent / "classes.txt"
    if classes:
        classes_file.write_text("\n".join(classes))
    with Project(parent / data.stem, create=True) as project:
        import_labels(project, data, classes_file=classes_file)
        truth = {id_: project.labels.on(id_).objects for id_ in project.images.ids()}
        project.labels.delete(Boxes.join(truth.values()).ids)
        project.ground.reopen(list(truth))
        detect_project(project, project.default_model)
        return Survey(project.folder, truth)


@contextmanager
def as_one_class(survey, names):
    """The same survey for someone who wants only some classes, and does not tell them apart."""
    with survey.copy() as folder:
        with Project(folder) as project:
            kept, *joined = (project.classes.named(name).id for name in names)
            for known in project.classes.all():
                if known.id in joined:
                    project.classes.merge(known.id, kept)
                elif known.id != kept:
                    project.classes.delete(known.id)
        wanted = {id_: boxes.xyxy[np.isin(boxes.class_ids, (kept, *joined))] for id_, boxes in survey.truth.items()}
        yield Survey(folder, {id_: Boxes.of(xyxy, kept) for id_, xyxy in wanted.items()})


def pairs(labels, truth, min_iou, *, same_class=True):
    """Rows of labels and of the truth that match one to one."""
    overlap = iou(labels.xyxy[:, None], truth.xyxy)
    overlap *= (overlap >= min_iou) & ((labels.class_ids[:, None] == truth.class_ids) | (not same_class))
    mine, theirs = linear_sum_assignment(overlap + (overlap > 0), maximize=True)
    matched = overlap[mine, theirs] > 0
    return mine[matched], theirs[matched]


def aim(xyxy, random):
    return (xyxy[:2] + xyxy[2:]) / 2 + np.clip(random.normal(0, AIM_ERROR, 2), -0.4, 0.4) * (xyxy[2:] - xyxy[:2])
