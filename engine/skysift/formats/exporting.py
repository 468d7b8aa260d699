"""Exporting a project's labels, with their images, as a folder in a label format."""

import re
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from skysift.core.boxes import Occlusion
from skysift.core.choices import one_of
from skysift.core.errors import InputError
from skysift.core.files import replacing
from skysift.core.progress import Progress
from skysift.core.wording import some
from skysift.formats.cuts import Cut, Photos, Slicing, plan_cuts
from skysift.formats.image_copies import suffix_for, write_images
from skysift.formats.label_format import LabelFormat
from skysift.formats.naming import distinct, part_name, relative_names
from skysift.formats.outgoing import Picture, Writing
from skysift.formats.registry import format_named
from skysift.formats.tally import Tally
from skysift.store.project import Project


@dataclass(frozen=True, slots=True)
class ExportPlan:
    """What an export will hold, ready to be shown and then written."""

    format: LabelFormat
    classes: list[str]
    cuts: list[Cut]
    notes: list[str]

    @property
    def amount(self) -> str:
        boxes = sum(len(cut.boxes.objects) for cut in self.cuts)
        return f"{some(boxes, 'box', 'boxes')} on {some(len(self.cuts), 'image')}"


@dataclass(frozen=True, slots=True)
class Exported:
    folder: Path
    headline: str
    notes: list[str]


def export_labels(
    project: Project,
    out: Path | str,
    format_name: str,
    *,
    min_score: float | None = None,
    photos: Photos = Photos.LABELLED,
    slicing: Slicing | None = None,
    progress: Progress | None = None,
) -> Exported:
    """Write a new or empty folder, whole or not at all. With `min_score`, undecided suggestions go too."""
    plan = plan_export(project, format_name, min_score, one_of(Photos, photos), slicing)
    return write_export(plan, Path(out), progress=progress)


def plan_export(
    project: Project, format_name: str, min_score: float | None, photos: Photos, slicing: Slicing | None
) -> ExportPlan:
    notes, chosen = Tally(), format_named(format_name)
    if chosen.on_map and slicing:
        raise InputError(f"{chosen.title} holds an orthomosaic's labels whole. For slices, choose another format.")
    classes, cuts = plan_cuts(project, min_score, photos, slicing, notes)
    cuts = [_held_by(chosen, cut, notes) for cut in (_on_map(cuts, chosen, notes) if chosen.on_map else cuts)]
    return ExportPlan(chosen, classes, cuts, notes.lines())


def write_export(plan: ExportPlan, out: Path, *, progress: Progress | None = None) -> Exported:
    progress, notes, out = progress or Progress(), Tally(), out.resolve()
    if out.exists() and (out.is_file() or any(not path.name.startswith(".") for path in out.iterdir())):
        raise InputError(f"{out} already holds something, and an export never overwrites. Name a new or empty folder.")
    parts, targets = dict[str, list[Picture]](), dict[Path, Cut]()
    for cut, stem in zip(plan.cuts, _stems(plan.cuts), strict=True):
        part, name = part_name(cut.split, done=cut.done), stem + suffix_for(cut, plan.format)
        parts.setdefault(part, []).append(Picture(name, cut.window, cut.boxes, cut.image.camera))
        targets[Path(plan.format.images_folder.format(part=part), name)] = cut
    with _drafting(out) as draft:
        write_images(draft, targets, notes, progress)
        plan.format.write(Writing(draft, plan.classes, dict(sorted(parts.items())), notes))
        progress.check()
    return Exported(out, f"Exported {plan.amount} to {out}", plan.notes + notes.lines())


def _on_map(cuts: Sequence[Cut], chosen: LabelFormat, notes: Tally) -> list[Cut]:
    placed = [cut for cut in cuts if cut.image.camera.transform and cut.image.camera.crs]
    if not placed:
        raise InputError(f"Labels go out as {chosen.title} only from a georeferenced orthomosaic. Choose COCO or YOLO.")
    notes.add("Photos that are not orthomosaics, left out", len(cuts) - len(placed))
    return placed


def _stems(cuts: Sequence[Cut]) -> list[str]:
    """File names without suffix. Photos of one name get their folders' names in front."""
    paths = list(dict.fromkeys(cut.image.path for cut in cuts))
    uses = Counter(path.stem.casefold() for path in paths)
    clashing = [path for path in paths if uses[path.stem.casefold()] > 1]
    longer = dict(zip(clashing, relative_names(clashing), strict=True))
    stems = []
    for cut in cuts:
        stem = Path(re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", longer.get(cut.image.path, cut.image.path.name))).stem
        stems.append(stem if cut.is_whole else "_".join(map(str, (stem, *cut.window.xyxy))))
    return distinct(stems, taken=["classes"])


def _held_by(chosen: LabelFormat, cut: Cut, notes: Tally) -> Cut:
    if not chosen.holds_occlusion:
        count = int((cut.boxes.objects.occlusion > Occlusion.NONE).sum())
        notes.add(f"Occluded boxes written as plain ones, as {chosen.title} has no occlusion", count)
    if chosen.holds_ignore_regions:
        return cut
    notes.add(f"Ignore regions left out, as {chosen.title} has none", len(cut.boxes.ignore_regions))
    return replace(cut, boxes=cut.boxes.objects)


@contextmanager
def _drafting(out: Path) -> Iterator[Path]:
    """A hidden folder whose content appears in `out` on success. What a killed export left there is cleared away."""
    # An existing folder is filled, not replaced: it may be a drive of its own, or someone's working directory.
    holder = (out if out.exists() else out.parent) / f".{out.name[:100]}.partial"
    try:
        holder.mkdir(parents=True, exist_ok=True)
        with FileLock(holder / "lock", timeout=0):
            for stale in filter(Path.is_dir, holder.iterdir()):
                shutil.rmtree(stale)
            try:
                with replacing(whole := holder / "export") as draft:
                    draft.mkdir()
                    yield draft
                for path in list(whole.iterdir()) if out.exists() else [whole]:
                    path.rename(out / path.relative_to(whole))
            finally:
                shutil.rmtree(holder, ignore_errors=True)
    except Timeout:
        raise InputError(f"Another export is being written to {out}. Wait for it, or name another folder.") from None
    except OSError as error:
        raise InputError(f"{out}: {error.strerror or error}. Nothing was exported. Choose another place.") from error
