"""Training a project's model. Nothing here imports torch until a job is executed."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime

from filelock import Timeout

from skysift.core.errors import InputError
from skysift.core.progress import Progress
from skysift.evaluation.validation_set import assign_splits, planned_patches
from skysift.models.architecture import Architecture, load_architecture
from skysift.models.card import Card, Model
from skysift.store.ground import Patch, Split
from skysift.store.project import Project
from skysift.training.events import Result
from skysift.training.readiness import Readiness, assess_ground
from skysift.training.recipe import FROM_NOTHING, Settings
from skysift.training.runs import Record, Run, ground_as_json, list_runs, usual_start

EXECUTE = "skysift.training.launch:execute"


@dataclass(frozen=True, slots=True)
class Job:
    """All that the training process needs. It never opens the database."""

    run: Run
    patches: list[Patch]
    parent: Model | None

    def ground(self, split: Split) -> list[Patch]:
        return [patch for patch in self.patches if patch.split == split]


def train(project: Project, settings: Settings | None = None, *, progress: Progress | None = None) -> Result:
    """Train in this process. The new model joins the project's, but does not become the default."""
    began_s = time.time()
    return execute(prepare(project, settings or Settings(), progress=progress), began_s, progress=progress)


def starting_point(project: Project, settings: Settings) -> tuple[Architecture, Model | None]:
    """The architecture and the parent that the settings come to."""
    chosen = load_architecture(settings.architecture) if settings.architecture else None
    start = settings.start or ((chosen.starts_from or FROM_NOTHING) if chosen else usual_start(project).card.id)
    parent = None if start.casefold() == FROM_NOTHING else project.models.find(start)
    inherited = parent.architecture if parent else None  # refuses a model that is a graph alone
    return (chosen or inherited or usual_start(project).architecture).choosing(
        settings.box_loss, settings.suppression
    ), parent


def prepare(project: Project, settings: Settings, *, progress: Progress | None = None) -> Job:
    """Record a run. One that was interrupted, with the same settings and labels, is taken up again."""
    progress = progress or Progress()
    architecture, parent = starting_point(project, settings)
    if settings.name is not None and project.models.unique_name(settings.name.strip()) != settings.name.strip():
        raise InputError(f"There is already a model called '{settings.name}'. Choose another name.")
    assign_splits(project)
    finished = planned_patches(project)
    readiness = assess_ground(project, finished)
    if readiness.obstacle:
        raise InputError(readiness.obstacle)
    if parent and parent.card.id not in {model.card.id for model in project.models.all()}:
        parent = project.models.add(parent)  # so that the run can be resumed, and its result compared
    patches = [patch for patch in finished if patch.split]
    training = [patch for patch in patches if patch.split == Split.TRAIN]
    record = Record(
        settings=settings,
        architecture=architecture,
        card=_card(project, settings, architecture, parent, readiness, training),
        class_ids=[known.id for known in readiness.classes],
        parent_class_ids=project.classes.map_for(parent.card).tolist() if parent else [],
    )
    ground, particulars = ground_as_json(patches), {"card": {"id", "created_at"}}
    for run in list_runs(project):
        same = run.record.model_dump(exclude=particulars) == record.model_dump(exclude=particulars)
        if same and run.interrupted and run.ground() == ground:
            progress.notice(f"Going on with {run.name} from where it was interrupted.", good=True)
            return Job(run, patches, parent)
    run = Run(project.runs_folder / record.card.id, record)
    run.create(ground)
    project.classes.link(record.card)  # now, since a class may be renamed while the model trains
    return Job(run, patches, parent)


def reopen(project: Project, run: Run) -> Job:
    """An interrupted run, with the labels that it began with."""
    parent = run.record.card.parent
    return Job(run, run.patches(project), project.models.find(parent) if parent else None)


def execute(job: Job, began_s: float | None = None, *, progress: Progress | None = None) -> Result:
    """Train. The time counts from `began_s`, by `time.time()`."""
    began_s = began_s or time.time()
    if not job.run.folder.exists():  # it is being retried
        job.run.create(ground_as_json(job.patches))
    try:
        with job.run.lock():
            from skysift.training.leader import lead

            return lead(job, began_s, progress or Progress())
    except Timeout:
        raise InputError(f"{job.run.name} is already being trained by another window or command.") from None
    except BaseException:
        if not (job.run.checkpoint_path.exists() or job.run.model_folder.exists()):
            job.run.discard()
        raise


def _card(
    project: Project,
    settings: Settings,
    architecture: Architecture,
    parent: Model | None,
    readiness: Readiness,
    training: list[Patch],
) -> Card:
    names, earlier = [known.name for known in readiness.classes], parent.card.training_fingerprints if parent else []
    own = f"{readiness.train_boxes.total():,} boxes on {readiness.train_images:,} images of {project.name}"
    stem = architecture.name if settings.architecture else project.name
    return Card(
        name=(settings.name or "").strip() or project.models.unique_name(f"{stem}-tuned"),
        architecture=architecture.name,
        classes=names,
        gflops=architecture.gflops,
        parent=parent.card.id if parent else None,
        created_at=datetime.now(UTC).isoformat(timespec="milliseconds"),
        trained_on=f"{own}, starting from {parent.card.name if parent else 'nothing'}",
        training_fingerprints=sorted({*earlier, *(patch.image.fingerprint for patch in training)}),
        terms=parent.card.terms if parent else "",
    )
