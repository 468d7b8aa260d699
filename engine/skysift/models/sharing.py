"""Writing a model to a file."""

from pathlib import Path

from skysift.core.progress import Progress
from skysift.models.bundle import SUFFIX, write_bundle
from skysift.models.card import Model


def export_model(model: Model, path: Path, threshold: float | None = None, *, progress: Progress | None = None) -> Path:
    """Write ONNX if the name ends in .onnx, else a bundle, and return where. ONNX is checked, which runs torch."""
    (progress or Progress()).update(f"Exporting {model.card.name}", 0, 0)
    if threshold is not None:
        model = Model(model.folder, model.card.model_copy(update={"threshold": threshold}))
    if path.suffix.lower() == ".onnx":
        from skysift.models.portable_graph import write_portable_graph

        write_portable_graph(model, path)
    else:
        path = path if path.suffix.lower() in (SUFFIX, ".zip") else path.with_name(path.name + SUFFIX)
        write_bundle(model, path)
    return path
