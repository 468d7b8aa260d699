import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from skysift.core.boxes import Boxes
from skysift.core.errors import DamagedProjectError, InputError, ProjectError, UnreadableImageError
from skysift.core.progress import Notice, Progress
from skysift.imagery.discovery import probe
from skysift.imagery.reader import open_image
from skysift.store import backups, relinking
from skysift.store.card_copies import copy_from_cards
from skysift.store.intake import add_imagery
from skysift.store.opening import open_or_start
from skysift.store.project import Project
from support import add_noise_photos, skysift, small_disk, write_noise

BOX = [10.0, 10.0, 50.0, 40.0]


def label(folder):
    """A closed project with two photos beside it, and one label."""
    with Project(folder / "p", create=True) as project:
        first, _ = add_noise_photos(project, 2)
        project.labels.add(first, Boxes.of(BOX, project.classes.add("car")))
    return project.folder


def assert_whole(folder):
    with Project(folder) as project:
        assert project.labels.on(1).xyxy.tolist() == [BOX]
        assert [open_image(image.source).read().shape for image in project.images.all()] == [(240, 320, 3)] * 2


@pytest.fixture
def folder(tmp_path):
    return label(tmp_path)


def test_moved_imagery_is_named_and_relinked_from_one_folder_even_if_renamed(folder, tmp_path):
    (tmp_path / "photos/001.jpg").rename(tmp_path / "photos/renamed.jpg")
    shutil.move(tmp_path / "photos", tmp_path / "archive/2026/flight")
    with Project(folder) as project, pytest.raises(UnreadableImageError, match=r"000\.jpg: the file is missing"):
        open_image(project.images.get(1).source)
    assert "Found 2 images; 0 are still missing" in skysift("relink", folder, tmp_path / "archive").stdout
    assert_whole(folder)


def test_unplugged_imagery_comes_back_by_itself(folder, tmp_path):
    (tmp_path / "photos").rename(tmp_path / "away")
    with Project(folder) as project:
        assert len(relinking.check_imagery(project).missing) == 2
        project.images.set_problem(1, "missing")
        (tmp_path / "away").rename(tmp_path / "photos")
        assert relinking.check_imagery(project).missing == []
        assert project.images.get(1).problem is None


def test_changed_image_is_refused_until_accepted_and_keeps_its_labels(folder, tmp_path):
    write_noise(tmp_path / "photos/000.jpg", seed=99)
    with Project(folder) as project:
        with pytest.raises(UnreadableImageError, match="has changed"):
            open_image(project.images.get(1).source)
        assert relinking.accept_changed(project) == 1
    assert_whole(folder)


def test_project_copied_elsewhere_with_its_imagery_opens_whole(tmp_path):
    label(tmp_path / "laptop")
    shutil.move(tmp_path / "laptop", tmp_path / "office/surveys")
    assert_whole(tmp_path / "office/surveys/p")


def test_opening_imagery_again_finds_its_project_even_after_a_move(tmp_path):
    write_noise(tmp_path / "flight/a.jpg", seed=4711)
    found = []
    for name in ("flight", "flight", "moved"):
        (tmp_path / "flight").rename(tmp_path / name)
        project, imagery = open_or_start(tmp_path / name)
        with project:
            found.append((project.folder, add_imagery(project, imagery)))
    assert found == [found[0]] * 3


def test_exact_copy_is_noticed_and_left_out(project, tmp_path):
    shutil.copy(write_noise(tmp_path / "in/a.jpg"), tmp_path / "in/b.jpg")
    events = []
    assert len(add_imagery(project, [tmp_path / "in"], progress=Progress(events.append))) == 1
    assert any(isinstance(event, Notice) and "b.jpg" in event.message for event in events)


def test_copies_that_lie_side_by_side_among_many_photos_are_left_out(project, tmp_path):
    for number in range(20):
        shutil.copy(write_noise(tmp_path / f"in/{number:02}.jpg", seed=number), tmp_path / f"in/{number:02}b.jpg")
    ids = add_imagery(project, [tmp_path / "in"])
    assert [image.name for image in project.images.all(ids)] == [f"{number:02}.jpg" for number in range(20)]
    assert add_imagery(project, [tmp_path / "in"]) == ids == project.images.ids()


def test_imagery_on_a_card_is_copied_in_and_outlives_it(project, tmp_path):
    events = []
    with small_disk(tmp_path / "card", 4) as card:
        write_noise(card / "DCIM/100MEDIA/DJI_0001.JPG")
        for _ in range(2):
            assert add_imagery(project, [card], progress=Progress(events.append)) == [1]
    assert open_image(project.images.get(1).source).read().shape == (240, 320, 3)
    assert [event.good for event in events if isinstance(event, Notice)] == [True]


def test_two_cards_with_the_same_file_names_are_both_kept(project, tmp_path):
    with small_disk(tmp_path / "a", 4) as a, small_disk(tmp_path / "b", 4) as b:
        for seed, card in enumerate((a, b)):
            write_noise(card / "DCIM/DJI_0001.JPG", seed=seed)
        originals = [(card / "DCIM/DJI_0001.JPG").read_bytes() for card in (a, b)]
        project.images.add(tmp_path, [probe(card / "DCIM/DJI_0001.JPG") for card in (a, b)])
        copy_from_cards(project)
    assert [image.path.read_bytes() for image in project.images.all()] == originals


def test_changed_photo_on_a_card_does_not_keep_the_others_from_being_copied(project, tmp_path):
    events = []
    with small_disk(tmp_path / "card", 4) as card:
        paths = [write_noise(card / f"DCIM/{seed}.JPG", seed=seed) for seed in range(2)]
        project.images.add(card, [probe(path) for path in paths])
        write_noise(paths[0], seed=9)
        copy_from_cards(project, progress=Progress(events.append))
    assert project.images.get(2).path.exists()
    assert [(event.good, "0.JPG" in event.message) for event in events if isinstance(event, Notice)] == [(False, True)]


def test_full_disk_is_named_and_work_goes_on_once_there_is_room(tmp_path):
    with small_disk(tmp_path / "disk", 4) as disk:
        folder = label(disk)
        with Project(folder) as project:
            (disk / "ballast").write_bytes(bytes(shutil.disk_usage(disk).free))
            with pytest.raises(ProjectError, match="disk is full"):
                project.labels.add(1, Boxes.of([BOX] * 500, 1))
            (disk / "ballast").unlink()
            project.labels.add(2, Boxes.of(BOX, 1))
        assert_whole(folder)


AS_ORDINARY_USER = """
import os, sys
from skysift.store.project import Project
Project(sys.argv[2], create=True).close()  # imports the rest while this user may still read it
if os.geteuid() == 0:
    os.setuid(65534)
print(len(Project(sys.argv[1], read_only=True).labels.on(1)))
Project(sys.argv[1])
"""


@pytest.mark.skipif(os.name == "nt", reason="uses POSIX permissions")
def test_read_only_project_can_be_read_and_says_why_it_cannot_be_edited(tmp_path):
    with tempfile.TemporaryDirectory() as shared:
        Path(shared).chmod(0o755)
        folder = label(Path(shared))
        folder.chmod(0o555)
        command = [sys.executable, "-c", AS_ORDINARY_USER, folder, tmp_path / "other"]
        result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout == "1\n", result.stderr
    assert "the project is read-only" in result.stderr


@pytest.mark.parametrize(
    "damage", [lambda path: path.write_bytes(b"x" * 5000), lambda path: path.write_bytes(b""), Path.unlink]
)
def test_damaged_database_offers_the_last_backup(folder, damage):
    damage(folder / "project.sqlite")
    refused = skysift("add", folder, folder.parent / "photos", check=False)
    assert refused.returncode and "skysift restore" in refused.stderr and "Traceback" not in refused.stderr
    skysift("restore", folder)
    assert_whole(folder)


def test_backups_rotate_and_a_damaged_database_never_displaces_one(folder):
    database = folder / "project.sqlite"
    for _ in range(backups.KEPT + 2):
        backups.back_up(database)
    kept = backups.backups_of(database)
    with database.open("r+b") as file:
        file.seek(3 * 4096)
        file.write(b"\xff" * 8192)
    with pytest.raises(DamagedProjectError):
        backups.back_up(database)
    assert len(kept) == backups.KEPT and backups.backups_of(database) == kept


def test_project_from_a_newer_release_is_refused_untouched(folder):
    with closing(sqlite3.connect(folder / "project.sqlite")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    before = {path: path.read_bytes() for path in folder.rglob("*.sqlite*")}
    with pytest.raises(ProjectError, match="newer Skysift"):
        Project(folder)
    assert {path: path.read_bytes() for path in folder.rglob("*.sqlite*")} == before


def test_a_script_may_give_one_path_as_text_but_no_split_of_its_own(project, tmp_path, monkeypatch):
    write_noise(tmp_path / "flight" / "a.jpg")
    monkeypatch.chdir(tmp_path)
    (image_id,) = add_imagery(project, "flight")
    with pytest.raises(InputError, match="Choose from train, validation"):
        project.ground.set_splits({image_id: "val"})
    assert project.ground.splits() == {}
