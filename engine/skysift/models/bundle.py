"""A model as one file, to carry to another project."""

import shutil
import zipfile
import zlib
from pathlib import Path

from safetensors import SafetensorError, safe_open

from skysift.core.errors import InputError
from skysift.core.files import replacing
from skysift.models.card import CARD_FILE, GRAPH_FILE, MODEL_FILES, WEIGHTS_FILE, Model

SUFFIX = ".skymodel"
LARGEST_FILE_BYTES = 2**31


def write_bundle(model: Model, path: Path) -> None:
    with replacing(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as bundle:
        bundle.writestr(CARD_FILE, model.card.model_dump_json(indent=2))
        for name in MODEL_FILES[1:]:
            if (model.folder / name).is_file():
                bundle.write(model.folder / name, name)


def unpack_bundle(path: Path, folder: Path) -> None:
    """Only a model's own files are taken out, by name, so a bundle can write nowhere else."""
    try:
        with zipfile.ZipFile(path) as bundle:
            if not {CARD_FILE, GRAPH_FILE} <= set(bundle.namelist()):
                raise InputError(f"{path} is not a model bundle from this version of Skysift. Export the model again.")
            for name in set(MODEL_FILES) & set(bundle.namelist()):
                if bundle.getinfo(name).file_size > LARGEST_FILE_BYTES:
                    raise InputError(f"{path} holds a {name} that is too large to be a model's.")
                with bundle.open(name) as packed, (folder / name).open("wb") as file:
                    shutil.copyfileobj(packed, file)
        if (folder / WEIGHTS_FILE).exists():
            with safe_open(folder / WEIGHTS_FILE, "numpy"):
                pass
    except (zipfile.BadZipFile, zlib.error, EOFError, SafetensorError) as error:
        raise InputError(f"{path} is damaged or incomplete ({error}). Copy or export it again.") from error
