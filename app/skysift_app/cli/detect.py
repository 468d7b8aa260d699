"""`skysift detect`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from skysift_app.cli.console import console_progress


def detect(
    source: Path,
    model: str | None = None,
    min_score: Annotated[float | None, typer.Option(min=0.001, max=1)] = None,
    runners_up: Annotated[bool, typer.Option("--runners-up")] = False,
    out: Path | None = None,
) -> None:
    """Find objects in a project, a folder or an image."""
    from skysift.detection.batch import detect_files, detect_project
    from skysift.models.catalogue import DEFAULT_MODEL, Catalogue
    from skysift.store.project import Project, is_project

    with console_progress() as progress:
        if is_project(source):
            with Project(source) as project:
                chosen = project.models.find(model) if model else project.default_model
                min_score = min_score or project.threshold(chosen)
                detect_project(project, chosen, min_score, progress=progress)
                results = [
                    (image.path, image.bounds.size_at(1), project.suggestions.detections(image.id, chosen.card))
                    for image in project.images.all()
                ]
        else:
            chosen = Catalogue().find(model or DEFAULT_MODEL)
            min_score = min_score or chosen.card.threshold
            results = list(detect_files(source, chosen, min_score, progress=progress))
    images, rows = [], list[dict[str, object]]()
    for image_id, (path, (width, height), found) in enumerate(results, 1):
        images.append({"id": image_id, "file_name": path.name, "width": width, "height": height})
        boxes = found.boxes(min_score, runners_up=runners_up)
        for corner, size, class_id, score in zip(
            boxes.xyxy[:, :2], boxes.sizes_px, boxes.class_ids, boxes.scores, strict=True
        ):
            rows.append(
                {"image_id": image_id, "category_id": int(class_id) + 1, "bbox": [*corner, *size], "score": score}
            )
    if out:
        categories = [{"id": id_, "name": name} for id_, name in enumerate(chosen.card.classes, 1)]
        out.write_text(json.dumps({"images": images, "categories": categories, "annotations": rows}))
    typer.echo(f"{len(rows)} boxes in {len(images)} images")
