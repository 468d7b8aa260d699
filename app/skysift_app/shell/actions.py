"""The table of pages and of every action, with its keys."""

from dataclasses import dataclass

from skysift_app.compare import actions as compare
from skysift_app.exchange import actions as exchange
from skysift_app.label import actions as label
from skysift_app.map import actions as map_
from skysift_app.review import actions as review
from skysift_app.shell.action import Action
from skysift_app.train import actions as train


@dataclass(frozen=True, slots=True)
class PageEntry:
    id: str
    title: str
    icon: str
    factory: str
    actions: tuple[Action, ...]


PAGES = (
    PageEntry("label", "Label", "vector-square", "skysift_app.label.page:LabelPage", label.ACTIONS),
    PageEntry("review", "Review", "view-grid-outline", "skysift_app.review.page:ReviewPage", review.ACTIONS),
    PageEntry("map", "Map", "map-outline", "skysift_app.map.page:MapPage", map_.ACTIONS),
    PageEntry("train", "Train", "chart-line", "skysift_app.train.page:TrainPage", train.ACTIONS),
    PageEntry("compare", "Compare", "scale-balance", "skysift_app.compare.page:ComparePage", compare.ACTIONS),
)

MENUS = ("File", "Edit", "Photo", "Assist", "View", "Help")

WINDOW_ACTIONS = (
    Action(
        "file.folder", "Open folder…", "choose_folder", ("Ctrl+O",), "File", "folder-open-outline", needs_project=False
    ),
    Action("file.image", "Open image or orthomosaic…", "choose_image", ("Ctrl+Shift+O",), "File", needs_project=False),
    Action("file.new", "New project in a place of your choice…", "choose_new", (), "File", needs_project=False),
    *exchange.ACTIONS,
    Action(
        "file.objects",
        "Export objects for a map…",
        "workspace.show_page",
        ("Ctrl+Shift+M",),
        "File",
        "map-marker-down",
        ("map", "objects"),
    ),
    Action(
        "file.report",
        "Survey report…",
        "workspace.show_page",
        ("Ctrl+R",),
        "File",
        "file-document-outline",
        ("map", "report"),
    ),
    Action(
        "file.relink",
        "Find moved photos…",
        "workspace.upkeep.choose_folder",
        (),
        "File",
        "link-variant",
        starts_group=True,
    ),
    Action("file.restore", "Restore the last backup…", "confirm_restore", (), "File", "backup-restore"),
    Action("file.close", "Close project", "close_project", ("Ctrl+W",), "File", starts_group=True),
    Action("file.quit", "Quit", "close", ("Ctrl+Q",), "File", needs_project=False),
    Action("edit.undo", "Undo", "workspace.undo", ("Ctrl+Z",), "Edit", "undo"),
    Action("edit.redo", "Redo", "workspace.redo", ("Ctrl+Shift+Z", "Ctrl+Y"), "Edit", "redo"),
    *(
        Action(f"page.{page.id}", page.title, "workspace.show_page", (f"Ctrl+{number}",), "View", page.icon, (page.id,))
        for number, page in enumerate(PAGES, 1)
    ),
    Action("view.focus", "Move between the view and the controls", "workspace.toggle_focus", ("F6",), "View"),
    Action("message.take", "Do what the message offers", "banner.offer.click", ("Alt+Return",), needs_project=False),
    Action("message.clear", "Dismiss messages", "banner.clear", ("Shift+Esc",), needs_project=False),
    Action("view.theme", "Switch dark and light", "switch_theme", (), "View", "theme-light-dark", needs_project=False),
    Action("help.keys", "Keys", "show_keys", ("?", "F1"), "Help", "keyboard-outline", needs_project=False),
)

ACTION_GROUPS = {"Everywhere": WINDOW_ACTIONS} | {page.title: page.actions for page in PAGES}
