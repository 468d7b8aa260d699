"""A comparison in words and tables, the same for the page, the command and the exports."""

from collections.abc import Sequence
from dataclasses import dataclass

from skysift.core.boxes import Occlusion
from skysift.core.wording import some
from skysift.evaluation.comparison import Change, Comparison
from skysift.evaluation.evaluation import AT_THRESHOLD, Evaluation
from skysift.evaluation.scoring import EQUAL_PRECISION, Figures

NOT_MEASURABLE, UNKNOWN_CLASS = "not measurable", "not known to it"
_EQUAL = f"at {EQUAL_PRECISION:.0%} precision"
CLASS_FIGURES = {
    "mAP50": ("mAP50", "Finds objects and names them rightly, over all thresholds"),
    "mAP50_95": ("mAP50-95", "The same, and draws tight boxes"),
    "AP_small": ("AP small", "mAP50-95 on objects up to 32 x 32 px"),
    "AP_medium": ("AP medium", "mAP50-95 on objects from 32 x 32 to 96 x 96 px"),
    "AP_large": ("AP large", "mAP50-95 on objects over 96 x 96 px"),
    "AR_small": ("AR small", "The share of small objects that it can find at all"),
    "precision": ("Precision", "The share of its boxes that are right, at its threshold"),
    "recall": ("Recall", "The share of objects that it finds, at its threshold"),
    "count_error": ("Count error", "How far its count is over or under the true one, at its threshold"),
}
"""Titles and meanings."""
HARD_OBJECTS = {
    "occlusion_recall": ("Occlusion recall", "occluded objects"),
    "partial_occlusion_recall": ("Partly occluded", "partly occluded objects"),
    "heavy_occlusion_recall": ("Heavily occluded", "heavily occluded objects"),
    "overlap_recall": ("Overlap recall", "boxes that overlap others"),
}


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    tone: str = ""
    """good, bad or muted."""


@dataclass(frozen=True, slots=True)
class Table:
    title: str
    headings: list[str]
    rows: list[list[Cell]]


@dataclass(frozen=True, slots=True)
class Note:
    text: str
    tone: str = "muted"


def _number(name: str, value: float | None) -> Cell:
    if value is None:
        return Cell(NOT_MEASURABLE, "muted")
    return Cell(f"{value:+z.1f}" if name == "count_error" else f"{value:.1f}")


def _change(name: str, change: Change | None) -> Cell:
    if not change:
        return Cell("")
    if not change.interval:
        return Cell(f"{change} (too little data)", "muted")
    # A count may be too high or too low, so neither direction is good in itself.
    return Cell(str(change), "" if name == "count_error" else ("", "good", "bad")[change.sign])


def _row_titles(comparison: Comparison, class_ids: frozenset[int]) -> dict[str, tuple[str, str]]:
    titles, counted = list(CLASS_FIGURES.items()), comparison.truth.of_classes(class_ids)
    equal, working = {}, {}
    for name, kind in comparison.truth.hard_objects.items():
        (title, objects), count = HARD_OBJECTS[name], int((kind & counted).sum())
        equal[name] = (title, f"Found of {count:,} {objects}, {_EQUAL}" if count else f"There are no {objects} here")
        if count:
            working[name + AT_THRESHOLD] = (f"{title}, at threshold", f"Found of {count:,} {objects}")
    if "overlap_recall" in equal:
        del equal["partial_occlusion_recall"], equal["heavy_occlusion_recall"]
        equal["occlusion_recall"] = (equal["occlusion_recall"][0], "No object is marked as occluded")
    return dict(titles[:6]) | equal | dict(titles[6:]) | working


def figure_tables(comparison: Comparison) -> list[Table]:
    """A table for each model against the baseline, and one for each model that knows classes beyond that."""
    tables, covered = [], set[Evaluation]()
    for difference in (difference for difference in comparison.differences if difference.objects):
        pair = (difference.baseline, difference.other)
        whole = {each for each in pair if not comparison.names_with_objects(each.class_ids - difference.class_ids)}
        covered |= whole
        title = "Figures, in percent" + ("" if whole == set(pair) else ", on the classes that both know")
        tables.append(_table(comparison, title, pair, difference.figures, difference.class_ids, difference.changes))
    knowing = [each for each in comparison.evaluations if comparison.names_with_objects(each.class_ids)]
    for each in (each for each in knowing or comparison.evaluations if each not in covered):
        title = f"Figures, in percent, on the classes that {each.model.card.name} knows"
        tables.append(_table(comparison, title, [each], [each.figures()], each.class_ids, None))
    return tables


def _table(
    comparison: Comparison,
    title: str,
    evaluations: Sequence[Evaluation],
    figures: Sequence[Figures],
    class_ids: frozenset[int],
    changes: dict[str, Change] | None,
) -> Table:
    rows = [
        [
            Cell(label),
            *(_number(name, own[name]) for own in figures),
            *([_change(name, changes.get(name))] if changes else []),
            Cell(meaning, "muted"),
        ]
        for name, (label, meaning) in _row_titles(comparison, class_ids).items()
    ]
    names = [each.model.card.name for each in evaluations]
    return Table(title, ["", *names, *(["Difference (95% interval)"] if changes else []), ""], rows)


def cost_table(comparison: Comparison) -> Table:
    rows = [
        [
            Cell(card.name),
            Cell(f"{each.threshold:.2f}"),
            Cell(f"{card.parameters / 1e6:.2f} M"),
            _number("", card.gflops),
            Cell(f"{each.seconds_per_megapixel:.3f}"),
        ]
        for each in comparison.evaluations
        for card in [each.model.card]
    ]
    return Table("Cost", ["", "Threshold", "Parameters", "GFLOPs at 640 px", "Seconds a megapixel"], rows)


def class_table(comparison: Comparison) -> Table:
    rows = []
    for class_id, name in comparison.class_names.items():
        lead = [Cell(name), Cell(f"{comparison.truth.of_classes([class_id]).sum():,}")]
        for each in comparison.evaluations:
            cells = [Cell(UNKNOWN_CLASS, "muted")] + [Cell("")] * (len(CLASS_FIGURES) - 1)
            if class_id in each.class_ids:
                figures = each.class_figures(class_id).items()
                cells = [Cell("-", "muted") if value is None else _number(key, value) for key, value in figures]
            rows.append([*lead, Cell(each.model.card.name), *cells])
            lead = [Cell("")] * 2
    headings = ["Class", "Objects", "Model", *(title for title, _ in CLASS_FIGURES.values())]
    return Table("By class, in percent (a dash is not measurable)", headings, rows)


def basis(comparison: Comparison) -> str:
    truth = comparison.truth
    photos = sum(patch.is_whole for patch in truth.patches)
    counts = {"photo": photos, "rectangle": len(truth.patches) - photos}
    ground = " and ".join(some(count, noun) for noun, count in counts.items() if count)
    objects = some(len(truth.objects), "object")
    return f"Judged on {objects} in {ground}: the validation set, {comparison.how_chosen}."


def notes(comparison: Comparison) -> list[Note]:
    """What a reader should know before trusting the figures. Warnings come first."""
    truth, found, shares = comparison.truth, [], []
    if skipped := comparison.skipped:
        listed = ", ".join(skipped[:3]) + ", ..." * (len(skipped) > 3)
        found.append(Note(f"Left out {some(len(skipped), 'image')} that could not be read: {listed}", "warning"))
    for each, origin in zip(comparison.evaluations, comparison.provenance, strict=True):
        name = each.model.card.name
        if count := origin.trained_on_photos:
            found.append(Note(f"{name} was trained on {count} of these photos, so its figures flatter it.", "warning"))
        elif count is None:
            found.append(Note(f"It is not known which photos {name} was trained on."))
        if origin.trained_on_mosaics:
            found.append(Note(f"{name} was trained on parts of an orthomosaic that it is judged on."))
        if unknown := comparison.names_with_objects(truth.class_ids - each.class_ids):
            words = f"Left out, because {name} does not know them: {', '.join(unknown)}."
            found.append(Note(f"{words} If it has other names for them, map those in the list of models.", "warning"))
        if origin.threshold_chosen_here:
            found.append(Note(f"The threshold of {name} was chosen on these photos, so figures at it may be high."))
        shares.append(f"{origin.proposed_percent or 0:.0f}% by {name}")
    if len(truth.objects):
        lean = " Such labels favour the model that drew them." * any(o.proposed_percent for o in comparison.provenance)
        found.append(Note(f"Labels that began as suggestions: {', '.join(shares)}.{lean}"))
    if "overlap_recall" in truth.hard_objects:
        marked = (truth.objects.occlusion != Occlusion.UNKNOWN).any()
        cause = "No object here is marked as occluded" if marked else "Nobody has marked occlusion here"
        found.append(Note(f"{cause}, so occlusion recall is not measurable. Overlap recall stands in for it."))
    return sorted(found, key=lambda note: note.tone != "warning")
