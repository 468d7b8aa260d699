"""Exporting a project's labels, with their images, as a folder in a label format."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from skysift.core.boxes import Occlusion
from skysift.core.errors import InputError
from skysift.core.files import replacing
from skysift.core.progress import Progress
from skysift.formats.cuts import Cut, Photos, plan_cuts
from skysift.formats.image_copies import suffix_for, write_images
from skysift.formats.label_format import LabelFormat
from skysift.formats.naming import distinct, part_name, relative_names
from skysift.formats.outgoing import Picture, Writing
from skysift.formats.registry import format_named
from skysift.formats.tally import Tally, counted
from skysift.store.project import Project


@dataclass(frozen=True, slots=True)
class Exported:
    folder: Path
    images: int
    boxes: int
    notes: list[str]

    @property
    def headline(self) -> str:
        return f"Exported {counted(self.boxes, 'box', 'boxes')} on {counted(self.images, 'image')} to {self.folder}"


def export_labels(
    project: Project,
    out: Path,
    format_name: str,
    *,
    min_score: float | None = None,
    photos: Photos = Photos.LABELLED,
    slice_px: int | None = None,
    overlap: float = 0.2,
    progress: Progress | None = None,
) -> Exported:
    """Write a new or empty folder, whole or not at all.

    With `min_score`, the default model's undecided suggestions go too. With `slice_px`, larger images are cut into
    squares that share `overlap` of their side.
    """
    progress, notes, out, chosen = progress or Progress(), Tally(), Path(out).resolve(), format_named(format_name)
    if not chosen.write:
        raise InputError(f"{chosen.title} is written as a map, not as a folder of labels.")
    if out.exists() and (out.is_file() or any(not path.name.startswith(".") for path in out.iterdir())):
        raise InputError(f"{out} already holds something, and an export never overwrites. Name a new or empty folder.")
    classes, cuts = plan_cuts(project, min_score, photos, slice_px, overlap, notes)
    parts, targets = dict[str, list[Picture]](), dict[Path, Cut]()
    for cut, stem in zip(cuts, _stems(cuts), strict=True):
        part, name = part_name(cut.split, done=cut.done), stem + suffix_for(cut, chosen)
        parts.setdefault(part, []).append(_held_by(chosen, Picture(name, cut.window, cut.boxes), notes))
        targets[Path(chosen.images_folder.format(part=part), name)] = cut
    with _drafting(out) as draft:
        write_images(draft, targets, notes, progress)
        progress.update("Writing labels", 0, 0)
        chosen.write(Writing(draft, classes, dict(sorted(parts.items())), notes))
        progress.check()
    return Exported(out, len(cuts), sum(len(cut.boxes.objects) for cut in cuts), notes.lines())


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


def _held_by(chosen: LabelFormat, picture: Picture, notes: Tally) -> Picture:
    if not chosen.holds_occlusion:
        count = int((picture.boxes.objects.occlusion > Occlusion.NONE).sum())
        notes.add(f"Occluded boxes written as plain ones, as {chosen.title} has no occlusion", count)
    if chosen.holds_ignore_regions:
        return picture
    notes.add(f"Ignore regions left out, as {chosen.title} has none", len(picture.boxes.ignore_regions))
    return replace(picture, boxes=picture.boxes.objects)


@contextmanager
def _drafting(out: Path) -> Iterator[Path]:
    with replacing(out) as draft:
        draft.mkdir()
        yield draft
