"""A comparison as plain data, and as a CSV, JSON or HTML file."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from skysift.core.errors import InputError
from skysift.core.files import save_text
from skysift.evaluation import curves, summary
from skysift.evaluation.comparison import Comparison
from skysift.formats.pages import write_page
from skysift.formats.spreadsheet import write_csv


def as_data(comparison: Comparison, keys: Sequence[str] | None = None) -> dict[str, Any]:
    """Plain values for JSON, in percent, with None for "not measurable". `keys` name the models."""
    names, truth = [each.model.card.name for each in comparison.evaluations], comparison.truth
    keys = keys or [name if names.count(name) == 1 else f"{name} ({place})" for place, name in enumerate(names, 1)]
    models = {}
    for key, each, origin in zip(keys, comparison.evaluations, comparison.provenance, strict=True):
        card, counted = each.model.card, truth.of_classes(each.class_ids)
        models[key] = {
            **each.figures(),
            "name": card.name,
            "threshold": each.threshold,
            "parameters": card.parameters,
            "gflops": card.gflops,
            "seconds_per_megapixel": each.seconds_per_megapixel,
            "objects": {"all": int(counted.sum())}
            | {name.removesuffix("_recall"): int((kind & counted).sum()) for name, kind in truth.hard_objects.items()},
            "classes": {
                name: {"objects": int(truth.of_classes([class_id]).sum()), **each.class_figures(class_id)}
                for class_id, name in comparison.class_names.items()
                if class_id in each.class_ids
            },
            "unknown_classes": comparison.names_with_objects(truth.class_ids - each.class_ids),
            **asdict(origin),
        }
    differences = [
        {
            "model": key,
            "baseline": keys[0],
            "outcome": difference.outcome,
            "verdict": difference.verdict,
            "classes": comparison.names_with_objects(difference.class_ids),
            "classes_left_out": comparison.names_with_objects(truth.class_ids - difference.class_ids),
            "groups": difference.groups,
            "figures": {name: asdict(change) for name, change in difference.changes.items()},
        }
        for key, difference in zip(keys[1:], comparison.differences, strict=True)
    ]
    return _rounded(
        {
            "models": models,
            "verdict": comparison.verdict,
            "differences": differences,
            "validation": {"images": len({patch.image.id for patch in truth.patches}), "objects": len(truth.objects)},
            "notes": [note.text for note in summary.notes(comparison)],
        }
    )


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_rounded, value))
    return round(value, 3) if isinstance(value, float) else value


def _write_json(path: Path, comparison: Comparison) -> None:
    save_text(path, json.dumps(as_data(comparison), indent=2))


def _write_csv(path: Path, comparison: Comparison) -> None:
    """A row a figure. What cannot be measured is left empty."""
    data, rows = as_data(comparison), list[list[object]]()
    for name, model in data["models"].items():
        counts = {f"objects_{kind}": count for kind, count in model["objects"].items()}
        for class_name, figures in [("", model | counts), *model["classes"].items()]:
            numbers = {key: value for key, value in figures.items() if not isinstance(value, str | list | dict | bool)}
            rows += [[name, "", class_name, figure, value, None, None] for figure, value in numbers.items()]
    for difference in data["differences"]:
        pair = [difference["model"], difference["baseline"], ""]
        rows.append([*pair, "verdict", difference["verdict"], None, None])
        for figure, change in difference["figures"].items():
            rows.append([*pair, figure, change["points"], *(change["interval"] or (None, None))])
    rows += [["", "", "", "note", note, None, None] for note in data["notes"]]
    write_csv(path, ["model", "minus_model", "class", "figure", "value", "low_95", "high_95"], rows)


def _write_html(path: Path, comparison: Comparison) -> None:
    classes = comparison.shared_class_ids
    models = [
        {
            "name": each.model.card.name,
            "curve": curves.precision_recall(each, classes or each.class_ids),
            "by_size": curves.recall_by_size(each, classes or each.class_ids),
            "confusion": curves.confusion(each, list(comparison.class_names)).tolist(),
        }
        for each in comparison.evaluations
    ]
    write_page(
        path,
        "comparison.html",
        verdicts=[difference.verdict for difference in comparison.differences],
        basis=summary.basis(comparison),
        notes=summary.notes(comparison),
        tables=[*summary.figure_tables(comparison), summary.cost_table(comparison), summary.class_table(comparison)],
        models=models,
        sides=curves.SIDE_NAMES,
        class_names=list(comparison.class_names.values()),
    )


WRITERS = {".html": _write_html, ".csv": _write_csv, ".json": _write_json}


def writer_for(path: Path) -> Callable[[Comparison], None]:
    """What writes a comparison to this path, in the format that its name asks for."""
    if path.suffix.lower() not in WRITERS:
        raise InputError(f"{path} should end in one of {', '.join(WRITERS)}.")
    return partial(WRITERS[path.suffix.lower()], path)
