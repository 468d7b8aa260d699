import random
import re
import shutil
import subprocess
import sys

import pytest

from label_files import FOLDER_FORMATS, add_labelled, add_small_survey, labels_of, lay_out, write_orthomosaic
from skysift.core.errors import InputError, SkysiftError
from skysift.formats.exporting import export_labels
from skysift.formats.importing import apply_labels, import_labels
from skysift.formats.reading import read_labels
from skysift.formats.text import MAX_FILE_BYTES
from skysift.store.project import Project
from support import small_disk

# Says when the job is in the middle of the stage, and waits there to be killed.
STALLED_JOB = """
import sys, time
from skysift.core.progress import Progress
from skysift.formats.exporting import export_labels
from skysift.formats.importing import import_labels
from skysift.store.project import Project

def stall(change):
    print("under way", flush=True)
    time.sleep(600)

project = Project(sys.argv[1])
if sys.argv[2] == "import":
    project.ground.mark_done = stall
    import_labels(project, sys.argv[3])
else:
    export_labels(project, sys.argv[3], "voc", progress=Progress(lambda event: event.done and stall(event)))
"""


def kill_during(*arguments):
    with subprocess.Popen([sys.executable, "-c", STALLED_JOB, *arguments], stdout=subprocess.PIPE, text=True) as job:
        try:
            assert job.stdout.readline() == "under way\n"
        finally:
            job.kill()


def test_a_killed_import_leaves_the_project_as_it_was(project, tmp_path):
    add_small_survey(project)
    before = labels_of(project)
    project.close()
    lay_out(tmp_path / "in", {"new.jpg": (100, 50), "new.txt": "10,5,20,20,1,9,0,0\n"})
    kill_during(project.folder, "import", tmp_path / "in")
    with Project(project.folder) as reopened:
        assert (labels_of(reopened), len(reopened.classes.all())) == (before, 1)
        assert import_labels(reopened, tmp_path / "in").labels == 1


def test_a_killed_export_leaves_no_half_data_set_and_the_next_clears_up(project, tmp_path):
    add_small_survey(project)
    project.close()
    kill_during(project.folder, "export", out := tmp_path / "exports/out")
    assert not out.exists() and list(out.parent.rglob("*.jpg"))
    with Project(project.folder) as reopened:
        export_labels(reopened, out, "voc")
    assert list(out.parent.iterdir()) == [out] and len(read_labels(out).images) == 2


@pytest.mark.parametrize("name", ["", "new"])
def test_a_full_disk_stops_an_export_with_the_cause_and_leaves_nothing(name, project, tmp_path):
    add_small_survey(project)
    with small_disk(tmp_path / "stick", 1) as stick:
        (stick / ".filler").write_bytes(bytes(shutil.disk_usage(stick).free - 8192))
        with pytest.raises(InputError, match=r"No space left.*Nothing was exported"):
            export_labels(project, stick / name, "voc")
        (stick / ".filler").unlink()
        assert not list(stick.iterdir())
        assert len(read_labels(export_labels(project, stick / name, "voc").folder).images) == 2


def test_a_missing_photo_stops_an_export_and_is_named(project, tmp_path):
    add_small_survey(project)
    (tmp_path / "flight/1.jpg").unlink()
    with pytest.raises(InputError, match=r"1\.jpg: the file is missing"):
        export_labels(project, tmp_path / "exports/out", "coco")
    assert not list((tmp_path / "exports").iterdir())


UNDER_A_CAP = """
import resource, sys
from pathlib import Path
import psutil
from skysift.core.errors import InputError
from skysift.formats.reading import read_labels

cap = psutil.Process().memory_info().vms + 100 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for name in sys.argv[1:]:
    try:
        print(read_labels(Path(name)))
    except InputError as error:
        print(error)
"""
LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
ALIASES = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(12))
HOSTILE = {
    "deep.json": ('{"images": ' + "[" * 10**6, "nested more than 200"),
    "deep.xml": ("<annotation>" + "<a>" * 10**6, "nested more than 200"),
    "deep/data.yaml": ("names: " + "[" * 10**5, "nested more than 200"),
    "aliases/data.yaml": (f"a0: &a0 x\n{ALIASES}names: *a12", "must list the classes"),
    "laughs.xml": (f'<!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}]><annotation>&e12;</annotation>', "entities"),
    "outside.xml": ('<!DOCTYPE a [<!ENTITY e SYSTEM "deep.json">]><annotation>&e;</annotation>', "entities"),
    "huge.json": ('{"images": [', "larger than 512 MB"),
    "huge.xml": ("<annotations>", "larger than 512 MB"),
    "huge.csv": ("image,xmin,ymin,xmax,ymax\n", "larger than 512 MB"),
    "huge.txt": ("0 0.5 0.5 0.1 0.1\n", "larger than 64 MB"),
    "numbered.txt": ("999999999 0.5 0.5 0.1 0.1\n", "class 999999999"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
def test_files_past_the_limits_are_refused_under_a_memory_cap(tmp_path):
    lay_out(tmp_path, {name: content for name, (content, _) in HOSTILE.items()})
    for path in tmp_path.glob("huge.*"):
        with path.open("r+b") as file:
            file.truncate(MAX_FILE_BYTES + 1)
    result = subprocess.run([sys.executable, "-c", UNDER_A_CAP, *HOSTILE], cwd=tmp_path, capture_output=True, text=True)
    assert not result.stderr
    for (name, (_, cause)), said in zip(HOSTILE.items(), result.stdout.splitlines(), strict=True):
        assert name in said and cause in said


@pytest.mark.parametrize("format_name", FOLDER_FORMATS)
def test_paths_in_label_files_cannot_make_an_export_write_outside_its_folder(format_name, project, tmp_path):
    table = f"image,xmin,ymin,xmax,ymax,label,split\n../../../a.jpg,1,1,9,9,../../x,../..\n{tmp_path}/b.jpg,1,1,9,9,/x,"
    import_labels(project, lay_out(tmp_path / "in", {"a.jpg": (20, 20), "b.jpg": (20, 20), "x.csv": table}))
    before, out = set(tmp_path.rglob("*")), tmp_path / "in/out"
    export_labels(project, out, format_name)
    assert all(
        path.is_relative_to(out) or path.is_relative_to(project.folder) for path in {*tmp_path.rglob("*")} - before
    )
    assert len(list(out.rglob("*.jpg"))) == 2


ODD = [
    b"",
    b"-1",
    b"0",
    b"1e999",
    b"1e308",
    b"nan",
    b"NaN",
    b"null",
    b"true",
    b"[]",
    b"{}",
    b'""',
    b"9" * 400,
    b"\xff",
    b"\0",
]
ODD += [b"../x", b"<a/>", b"\n", b",", b'"', b"\\ud800", b"[[1]]", b"1e-320"]


def mutated(data, dice):
    pieces = re.findall(rb'"[^"]*"|[\w.-]+|.', data, re.DOTALL) or [b""]
    for _ in range(dice.randint(1, 3)):
        start = dice.randrange(len(pieces))
        pieces[start : start + dice.choice([1, 1, 1, 1, 4, 999])] = [
            dice.choice([dice.choice(ODD), dice.choice(pieces)])
        ]
    return b"".join(pieces)


@pytest.mark.parametrize("format_name", [*FOLDER_FORMATS, "geojson-boxes"])
def test_a_mangled_file_is_imported_or_refused_with_a_message(format_name, project, tmp_path, rounds=80):
    add_labelled(project, write_orthomosaic(tmp_path / "o.tif"), [10, 5, 30, 25], project.classes.add("car"), 2)
    out, dice, outcomes = export_labels(project, tmp_path / "out", format_name).folder, random.Random(0), set()
    files = sorted(path for path in out.rglob("*.*") if path.suffix != ".tif")
    for _ in range(rounds):
        original = (path := dice.choice(files)).read_bytes()
        path.write_bytes(mutated(original, dice))
        try:
            outcomes.add(type(apply_labels(project, read_labels(out), existing="add")).__name__)
        except SkysiftError as error:
            outcomes.add(type(error).__name__)
        path.write_bytes(original)
    assert outcomes == {"Imported", "InputError"}
