"""HTML pages from the bundled templates. Users' text is escaped."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from skysift.core.files import save_text
from skysift_resources import FOLDER


def write_page(path: Path, template: str, **values: object) -> None:
    loader = FileSystemLoader(FOLDER / "templates")
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    save_text(path, pages.get_template(template).render(**values))
