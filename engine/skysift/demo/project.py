"""The demo survey as a project."""

from skysift.core.progress import Progress
from skysift.demo.survey import render_survey
from skysift.store.intake import add_imagery
from skysift.store.project import Project


def add_demo_survey(project: Project, *, progress: Progress | None = None) -> None:
    """Render the survey into the project's own folder, unless an earlier visit did."""
    if not project.setting("demo"):
        add_imagery(project, [render_survey(project.imagery_folder, progress=progress).folder], progress=progress)
        project.set_setting("demo", True)
