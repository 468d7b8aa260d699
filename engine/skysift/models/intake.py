"""Reading a model from a file. This runs networks, so the window calls it in a process of its own."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from pydantic import ValidationError

from skysift.core.environment import cache_folder
from skysift.core.errors import InputError
from skysift.core.files import replacing
from skysift.core.progress import Progress
from skysift.models import bundle
from skysift.models.card import CARD_FILE, GRAPH_VERSION, Model
from skysift.models.foreign_graph import ACCEPTED, wrap_graph
from skysift.models.graphs import save_graph, try_out
from skysift.models.portable_graph import unwrap_portable_graph


def read_model(path: Path, *, progress: Progress | None = None) -> Model:
    """The model in a .pt, .onnx or bundle file, converted once and kept in the user's cache."""
    read = READERS.get(path.suffix.lower())
    if read is None:
        raise InputError(f"{path} is not a kind of model that Skysift knows. {ACCEPTED}")
    (progress or Progress()).update(f"Reading {path.name}", 0, 0)
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()[:32]
    folder = cache_folder() / "models" / f"{digest}-{GRAPH_VERSION}" / path.name
    if not (folder / CARD_FILE).is_file():
        with replacing(folder) as draft:
            read(path, draft, digest)
            model = Model.load(draft)
            try_out(model.graph_path, len(model.card.classes), path)
    return Model.load(folder)


def _read_onnx(path: Path, folder: Path, digest: str) -> None:
    try:
        graph = onnx.load(path, "protobuf", load_external_data=False)
        if any(tensor.external_data for tensor in graph.graph.initializer):
            raise InputError(f"{path} keeps its weights in other files. Export it again as one file.")
        save_graph(*(unwrap_portable_graph(graph) or wrap_graph(graph, path, path.stem, digest)), folder)
    except (DecodeError, ValidationError) as error:
        raise InputError(f"{path} is damaged, or is not an ONNX file. {ACCEPTED}") from error


def _read_checkpoint(path: Path, folder: Path, digest: str) -> None:
    from skysift.networks.foreign import convert_checkpoint

    convert_checkpoint(path, folder, digest)


def _read_bundle(path: Path, folder: Path, _: str) -> None:
    folder.mkdir()
    bundle.unpack_bundle(path, folder)
    try:
        Model.load(folder).suppression  # noqa: B018 - reads the card and the architecture
    except InputError as error:
        raise InputError(str(error).replace(str(folder), str(path))) from error


READERS: dict[str, Callable[[Path, Path, str], None]] = {
    ".pt": _read_checkpoint,
    ".onnx": _read_onnx,
    bundle.SUFFIX: _read_bundle,
    ".zip": _read_bundle,
}
