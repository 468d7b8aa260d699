"""Whether SAM 2.1 can be used, and fetching it when the operator asks."""

from importlib.util import find_spec
from pathlib import Path

from skysift.core.environment import cache_folder
from skysift.core.errors import InputError
from skysift.core.progress import Progress

REPOSITORY, SIZE_MB = "facebook/sam2.1-hiera-tiny", 156
FILES = ("config.json", "model.safetensors")


def check_installed() -> None:
    if not find_spec("transformers"):
        raise InputError(
            'SAM 2.1 is an optional extra. To add it, run this in the Skysift folder: pip install ".[sam]"'
        )


def download_folder() -> Path:
    return cache_folder() / "sam2.1-hiera-tiny"


def holds_sam(folder: Path) -> bool:
    return all((folder / name).is_file() for name in FILES)


def download(*, progress: Progress) -> Path:
    from huggingface_hub import hf_hub_download

    for name in progress.track("Downloading SAM 2.1", FILES):
        try:
            hf_hub_download(REPOSITORY, name, local_dir=download_folder())
        except Exception as error:  # a broken transfer raises the errors of whichever HTTP library the hub uses
            raise InputError(
                f"{REPOSITORY} could not be downloaded from Hugging Face. Check the connection and the disk space, "
                "or copy it from another computer and choose Assist > Use SAM 2.1 from a folder."
            ) from error
    return download_folder()
