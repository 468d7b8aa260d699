"""The Python API: the functions that the window and the command line call. docs/commands.md has an example."""

from skysift.core.boxes import IGNORE, Boxes, Detections, Occlusion
from skysift.core.errors import SkysiftError
from skysift.core.progress import Progress
from skysift.core.window import Window
from skysift.detection.batch import Settings as DetectionSettings
from skysift.detection.batch import detect_files, detect_project
from skysift.evaluation.comparison import compare
from skysift.evaluation.validation_set import assign_splits
from skysift.formats.exporting import export_labels
from skysift.formats.importing import import_labels
from skysift.formats.maps import write_count
from skysift.geo.counting import count_objects
from skysift.geo.statement import as_text as describe_count
from skysift.imagery.reader import open_image
from skysift.models.catalogue import Catalogue
from skysift.store.ground import Split
from skysift.store.intake import add_imagery
from skysift.store.project import Project
from skysift.training.launch import train
from skysift.training.recipe import Settings as TrainingSettings

__all__ = [
    "IGNORE", "Boxes", "Catalogue", "DetectionSettings", "Detections", "Occlusion", "Progress", "Project",
    "SkysiftError", "Split", "TrainingSettings", "Window", "add_imagery", "assign_splits", "compare", "count_objects",
    "describe_count", "detect_files", "detect_project", "export_labels", "import_labels", "open_image", "train",
    "write_count",
]  # fmt: skip
