"""The File menu's rows for imagery and labels."""

from skysift_app.shell.action import Action

ACTIONS = (
    Action(
        "file.add",
        "Add a folder of photos…",
        "workspace.exchange.choose_imagery",
        (),
        "File",
        "image-plus-outline",
        starts_group=True,
    ),
    Action("file.add_files", "Add photos…", "workspace.exchange.choose_photos", (), "File"),
    Action("file.video", "Add frames from a video…", "workspace.exchange.choose_video", (), "File", "movie-outline"),
    Action(
        "file.import",
        "Import a folder of labels…",
        "workspace.exchange.choose_label_folder",
        ("Ctrl+I",),
        "File",
        "import",
        starts_group=True,
    ),
    Action(
        "file.import_file", "Import a label file…", "workspace.exchange.choose_label_files", ("Ctrl+Shift+I",), "File"
    ),
    Action("file.export", "Export labels…", "workspace.exchange.export", ("Ctrl+E",), "File", "export"),
)
