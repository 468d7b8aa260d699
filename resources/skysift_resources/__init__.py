"""Files that ship with Skysift."""

from pathlib import Path

FOLDER = Path(__file__).parent
ARCHITECTURES = FOLDER / "architectures"
ICON = FOLDER / "icons" / "skysift.svg"
MODELS = FOLDER / "models"
