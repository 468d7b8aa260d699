import random
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from skysift.core.boxes import IGNORE, Boxes, Detections, Occlusion
from skysift.core.errors import InputError, ProjectError
from skysift.core.window import Window
from skysift.store.ground import Split
from skysift.store.history import TABLES
from skysift.store.intake import add_imagery
from skysift.store.project import Project
from skysift.store.settling import settle
from skysift.store.suggestions import Search
from support import add_noise_photos

BOX, FAR_BOX = (10, 10, 50, 40), (100, 100, 140, 130)


def suggest(project, model, image_id, *rows):
    scores = np.zeros((len(rows), len(model.card.classes)), np.float32)
    for place, (_, name) in enumerate(rows):
        scores[place, model.card.classes.index(name)] = 0.8
    project.classes.link(model.card, adopt=True)
    found = Detections(np.array([box for box, _ in rows], float), scores)
    project.suggestions.store(image_id, model.card, found, Search(0.05, 1))
    return project.suggestions.on(image_id, model.card.id)


def contents(project):
    with sqlite3.connect(project.database.path) as connection:
        tables = [table.name for table in TABLES]
        return {name: connection.execute(f"SELECT * FROM {name} ORDER BY id").fetchall() for name in tables}


def test_rejection_holds_for_its_class_when_detecting_again(project, model):
    [image] = add_noise_photos(project)
    project.suggestions.reject(suggest(project, model, image, (BOX, "car")).ids)
    assert len(suggest(project, model, image, ((11, 10, 51, 41), "car"))) == 0
    assert len(suggest(project, model, image, (BOX, "van"))) == 1


def test_accepted_suggestion_is_a_label_that_detection_leaves_alone(project, model):
    [image] = add_noise_photos(project)
    ids = project.suggestions.accept(suggest(project, model, image, (BOX, "car")).ids)
    assert suggest(project, model, image, ((11, 10, 51, 41), "van"), (FAR_BOX, "car")).xyxy.tolist() == [list(FAR_BOX)]
    assert project.labels.on(image).xyxy.tolist() == [list(BOX)]
    assert project.labels.count_by_proposer(ids) == {model.card.id: 1}


def test_deleting_an_accepted_label_does_not_bring_its_suggestion_back_but_undo_does(project, model):
    [image] = add_noise_photos(project)
    project.labels.delete(project.suggestions.accept(suggest(project, model, image, (BOX, "car")).ids))
    assert len(project.suggestions.on(image, model.card.id)) == 0
    project.database.undo()
    project.database.undo()
    assert len(project.suggestions.on(image, model.card.id)) == 1


@pytest.mark.parametrize("step_px", [1, 60])
def test_moving_an_accepted_label_away_does_not_bring_its_suggestion_back(project, model, step_px):
    [image] = add_noise_photos(project)
    ids = project.suggestions.accept(suggest(project, model, image, (BOX, "car")).ids)
    for moved_px in range(step_px, 61, step_px):
        project.labels.reshape(ids, np.add(BOX, (moved_px, 0, moved_px, 0)))
        assert len(project.suggestions.on(image, model.card.id)) == 0
    assert project.labels.rejections_by_image([image])[image].xyxy.tolist() == [list(BOX)]


def test_a_suggestion_accepted_and_moved_in_one_step_does_not_come_back(project, model):
    [image] = add_noise_photos(project)
    ids = suggest(project, model, image, (BOX, "car")).ids
    with project.edit("Drag"):
        project.labels.reshape(project.suggestions.accept(ids), FAR_BOX)
    assert len(project.suggestions.on(image, model.card.id)) == 0


def test_adjusting_an_accepted_label_a_little_rejects_nothing(project, model):
    [image] = add_noise_photos(project)
    project.labels.reshape(project.suggestions.accept(suggest(project, model, image, (BOX, "car")).ids), np.add(BOX, 2))
    assert not project.labels.rejections_by_image([image])


def test_ignore_region_hides_the_suggestions_inside_it(project, model):
    [image] = add_noise_photos(project)
    suggest(project, model, image, (BOX, "car"), (FAR_BOX, "car"))
    project.labels.add(image, Boxes.of((0, 0, 90, 90), IGNORE))
    assert project.suggestions.on(image, model.card.id).xyxy.tolist() == [list(FAR_BOX)]


def test_model_classes_map_by_name_and_alias_and_survive_renaming(project, model):
    [image] = add_noise_photos(project)
    person, car = project.classes.add("Person"), project.classes.add("CAR")
    assert sorted(suggest(project, model, image, (BOX, "people"), (FAR_BOX, "car")).class_ids) == [person, car]
    project.classes.rename(car, "Auto")
    assert project.classes.map_for(model.card)[:4].tolist() == [person, person, -1, car]


def test_class_added_later_does_not_hold_on_older_ground_until_declared_absent(project):
    old, new = add_noise_photos(project, 2)
    car = project.classes.add("car")
    project.ground.mark_done([old])
    boat = project.classes.add("boat")
    project.ground.mark_done([new])
    assert [patch.class_ids for patch in project.ground.patches()] == [{car}, {car, boat}]
    project.classes.declare_absent(boat)
    assert [patch.class_ids for patch in project.ground.patches()] == [{car, boat}] * 2


def test_failed_edit_changes_nothing(project):
    [image] = add_noise_photos(project)
    before = contents(project)
    with pytest.raises(InputError), project.edit("Two things"):
        project.labels.add(image, Boxes.of((5, 5, 5, 9), project.classes.add("car")))
    assert contents(project) == before
    assert project.database.undo() is None


def test_change_names_the_area_that_was_touched(project):
    [image] = add_noise_photos(project)
    ids, heard = project.labels.add(image, Boxes.of(BOX, project.classes.add("car"))), []
    project.database.listeners.append(heard.append)
    project.labels.reshape(ids, FAR_BOX)
    assert [(change.tables, change.areas) for change in heard] == [({"labels"}, {image: Window(10, 10, 140, 130)})]


EDITS = [
    lambda p, r: p.labels.add(
        r.choice(p.images.ids()), Boxes.of(np.add(BOX, r.random()), r.choice(p.classes.all()).id)
    ),
    lambda p, r: p.labels.reshape(ids := p.labels.on(1).ids[:2], [np.add(FAR_BOX, r.random())] * len(ids)),
    lambda p, r: p.labels.reclass(p.labels.on(1).ids, r.choice(p.classes.all()).id),
    lambda p, r: p.labels.set_occlusion(p.labels.on(1).ids, r.choice(list(Occlusion))),
    lambda p, r: p.labels.delete(p.labels.on(1).ids[:1]),
    lambda p, r: p.suggestions.accept(p.suggestions.on(1, p.default_model.card.id).ids[:1]),
    lambda p, r: p.suggestions.reject(p.suggestions.on(1, p.default_model.card.id).ids[:1]),
    lambda p, r: p.classes.add(f"class {r.random()}"),
    lambda p, r: p.classes.merge(*(known.id for known in r.sample(p.classes.all(), 2))),
    lambda p, r: p.classes.delete(r.choice(p.classes.all()).id),
    lambda p, r: p.ground.mark_done(p.images.ids()),
    lambda p, r: p.ground.reopen([1]),
    lambda p, r: p.images.remove([2]),
]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(EDITS), max_size=8), st.integers())
def test_undo_and_redo_restore_every_table_exactly(tmp_path_factory, model, edits, seed):
    with Project(tmp_path_factory.mktemp("undo") / "p", create=True) as project:
        add_noise_photos(project, 2, 16, 16)
        suggest(project, model, 1, (BOX, "car"), (FAR_BOX, "bus"))
        before, chance = contents(project), random.Random(seed)
        for edit in edits:
            edit(project, chance)
        after = contents(project)
        while project.database.undo():
            pass
        assert contents(project) == before
        assert len(project.suggestions.on(1, model.card.id)) == 2
        while project.database.redo():
            pass
        assert contents(project) == after


def test_second_writer_is_refused_but_may_read(project):
    project.classes.add("car")
    with pytest.raises(ProjectError, match="open in another"):
        Project(project.folder)
    with Project(project.folder, read_only=True) as reader:
        assert [known.name for known in reader.classes.all()] == ["car"]


EDITOR = """
import sys
from skysift.core.boxes import Boxes
from skysift.store.project import Project
project = Project(sys.argv[1])
while True:
    print(project.labels.add(1, Boxes.of([(1, 1, 9, 9)] * 7, 1))[-1], flush=True)
"""


def test_killing_the_editor_loses_no_finished_edit_and_leaves_no_half_of_one(tmp_path):
    with Project(tmp_path / "p", create=True) as project:
        add_noise_photos(project)
        project.classes.add("car")
    for delay_s in (0, 0.013, 0.051):
        with subprocess.Popen([sys.executable, "-c", EDITOR, tmp_path / "p"], stdout=subprocess.PIPE) as editor:
            first = editor.stdout.readline()
            time.sleep(delay_s)
            editor.kill()
            finished = int((first + editor.stdout.read()).split()[-1])
        with Project(tmp_path / "p") as project:
            ids = project.labels.on(1).ids
            assert finished in ids
            assert len(ids) % 7 == 0


def test_removing_a_photo_is_undone_after_it_was_added_again(project):
    [image] = add_noise_photos(project)
    project.labels.add(image, Boxes.of(BOX, project.classes.add("car")))
    path = project.images.get(image).path
    project.images.remove([image])
    [again] = add_imagery(project, [path])
    project.ground.mark_done([again])
    project.database.undo()
    project.database.undo()
    assert project.images.ids() == [image] and project.labels.on(image).xyxy.tolist() == [list(BOX)]
    project.database.redo()
    project.database.redo()
    assert project.images.ids() == [again] and project.ground.done_ids() == {again}


def test_class_map_edit_is_redone_after_the_model_was_linked_again(project, model):
    project.classes.add("car")
    project.classes.set_link(model.card, model.card.classes.index("car"), None)
    project.database.undo()
    project.classes.link(model.card)
    project.database.redo()
    assert project.classes.map_for(model.card)[model.card.classes.index("car")] == -1


def test_imported_split_is_redone_after_another_was_assigned(project):
    [image] = add_noise_photos(project)
    with project.edit("Import"):
        project.ground.set_splits({image: Split.VALIDATION})
    project.database.undo()
    project.ground.set_splits({image: Split.TRAIN})
    project.database.redo()
    assert project.ground.splits() == {image: Split.VALIDATION}


def test_deleted_classes_stay_deleted_when_detection_goes_on(project, model):
    project.classes.link(model.card, adopt=True)
    for known in project.classes.all():
        project.classes.delete(known.id)
    project.classes.link(model.card, adopt=True)
    assert project.classes.all() == []


def test_model_gives_its_classes_after_an_import_is_undone(project, model):
    project.classes.add("car")
    project.classes.link(model.card, adopt=True)
    project.database.undo()
    project.classes.link(model.card, adopt=True)
    project.database.redo()
    assert [known.name for known in project.classes.all()] == model.card.classes


def test_labels_of_a_new_class_decide_suggestions_once_it_is_linked(project, model):
    [image] = add_noise_photos(project)
    project.classes.add("person")
    suggest(project, model, image, ((20, 10, 60, 40), "bus"))  # IoU 0.6 with BOX
    with project.edit("Import"):
        project.labels.add(image, Boxes.of(BOX, project.classes.add("bus")))
    project.classes.link(model.card)
    assert len(project.suggestions.on(image, model.card.id)) == 0


def test_removed_photo_stays_out_when_its_folder_is_opened_but_can_be_added(project):
    kept, removed = add_noise_photos(project, 2)
    path = project.images.get(removed).path
    project.images.remove([removed])
    assert add_imagery(project, [path.parent], skip_removed=True) == [kept]
    [back] = add_imagery(project, [str(path)])
    assert add_imagery(project, [path.parent], skip_removed=True) == [kept, back]


def test_size_of_the_next_step_is_known_before_it_is_taken(project):
    [image] = add_noise_photos(project)
    project.labels.add(image, Boxes.of([BOX] * 3, IGNORE))
    database = project.database
    assert [database.next_step_exceeds(rows) for rows in (2, 3)] == [True, False]
    assert not database.next_step_exceeds(0, redo=True)


def test_reading_sees_one_moment_while_another_thread_edits(project):
    [image] = add_noise_photos(project)
    with project.database.reading(), ThreadPoolExecutor() as pool:
        assert project.images.ids() == [image]
        pool.submit(project.images.remove, [image]).result()
        assert project.images.ids() == [image]
    assert project.images.ids() == []


UNRECORDED = [
    lambda p, r: p.database.undo(),
    lambda p, r: p.database.undo(),
    lambda p, r: p.database.redo(),
    lambda p, r: p.database.redo(),
    lambda p, r: add_imagery(p, [p.folder.parent / "photos"]),
    lambda p, r: p.ground.set_splits({id_: r.choice(list(Split)) for id_ in p.images.ids()}),
    lambda p, r: suggest(p, p.default_model, 1, (np.add(BOX, r.randrange(9)), "car"), (FAR_BOX, "bus")),
]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(st.lists(st.sampled_from(EDITS + UNRECORDED), min_size=10, max_size=20), st.integers())
def test_history_and_suggestions_stay_sound_among_background_writes(tmp_path_factory, model, steps, seed):
    with Project(tmp_path_factory.mktemp("mixed") / "p", create=True) as project:
        add_noise_photos(project, 2, 16, 16)
        suggest(project, model, 1, (BOX, "car"), (FAR_BOX, "bus"))
        chance = random.Random(seed)
        for step in steps:
            step(project, chance)
            project.classes.link(model.card)
        for reverse in (project.database.undo, project.database.redo):
            while reverse():
                project.classes.link(model.card)
                pending = project.suggestions.on(1, model.card.id).ids
                with project.database.writing() as connection:
                    settle(connection, 1, None)
                assert project.suggestions.on(1, model.card.id).ids.tolist() == pending.tolist()
