from types import SimpleNamespace

from skysift.core import progress
from skysift.core.progress import Progress, Progressed


def test_time_left_leaves_out_the_start(monkeypatch):
    heard, times_s = [], iter([0, 20, 20.5, 21, 22])
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(times_s)))
    line = Progress(heard.append)
    for done in (0, 1, 1, 2, 3):
        line.update("Detecting", done, 10)
    assert [at.seconds_left for at in heard] == [None, None, None, 8, 7]


def test_a_position_reads_as_a_count_or_a_share():
    positions = [Progressed("Adding", done, total, None) for done, total in ((0, 0), (1200, 0), (3, 10))]
    assert list(map(str, positions)) == ["Adding…", "Adding 1,200", "Adding 3 of 10"]
    assert str(Progressed("Training", 41, 100, 70, in_percent=True)) == "Training 41%"


def test_a_round_with_nothing_to_do_leaves_its_stage_finished():
    line = Progress((heard := []).append)
    for items in ("ab", ""):
        list(line.track("Matching", items))
    assert str(heard[-1]) == "Matching 2 of 2"
