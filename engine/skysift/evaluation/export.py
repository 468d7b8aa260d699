"""A comparison as a CSV, JSON or HTML file."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import jinja2

from skysift.core.errors import InputError
from skysift.core.files import replacing
from skysift.evaluation import curves, summary
from skysift.evaluation.comparison import Comparison
from skysift.formats.spreadsheet import write_csv
from skysift_resources import FOLDER

TEMPLATE = FOLDER / "templates" / "comparison.html"


def _write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, "utf-8")


def _write_json(path: Path, comparison: Comparison) -> None:
    _write_text(path, json.dumps(summary.as_data(comparison), indent=2))


def _write_csv(path: Path, comparison: Comparison) -> None:
    """A row a figure. What cannot be measured is left empty."""
    data, rows = summary.as_data(comparison), list[list[object]]()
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
    template = jinja2.Template(TEMPLATE.read_text("utf-8"), autoescape=True, undefined=jinja2.StrictUndefined)
    page = template.render(
        verdicts=[difference.verdict for difference in comparison.differences],
        basis=summary.basis(comparison),
        notes=summary.notes(comparison),
        tables=[*summary.figure_tables(comparison), summary.cost_table(comparison), summary.class_table(comparison)],
        models=models,
        sides=curves.SIDE_NAMES,
        class_names=list(comparison.class_names.values()),
    )
    _write_text(path, page)


WRITERS = {".html": _write_html, ".csv": _write_csv, ".json": _write_json}


def writer_for(path: Path) -> Callable[[Comparison], None]:
    """What writes a comparison to this path, in the format that its name asks for."""
    if path.suffix.lower() not in WRITERS:
        raise InputError(f"{path} should end in one of {', '.join(WRITERS)}.")
    return partial(WRITERS[path.suffix.lower()], path)
