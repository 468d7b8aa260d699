import av
import numpy as np
import pytest

from skysift.core.errors import InputError
from skysift.imagery.reader import open_image
from skysift.imagery.telemetry import Telemetry
from skysift.store.intake import add_imagery
from support import skysift


def write_video(path, seconds=5):
    """Ten frames a second, each as bright as four times its number."""
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 10, {"qp": "0"}, width=64, height=48, gop_size=7)
        for number in range(10 * seconds):
            container.mux(
                stream.encode(av.VideoFrame.from_ndarray(np.full((48, 64, 3), 4 * number, np.uint8), "rgb24"))
            )
        container.mux(stream.encode())
    return path


def write_subtitles(video, lines):
    blocks = (f"{n + 1}\n00:00:0{n},000 --> 00:00:0{n + 1},000\n{line}\n\n" for n, line in enumerate(lines))
    video.with_suffix(".SRT").write_text("".join(blocks), "utf-8-sig", newline="\r\n")


@pytest.mark.parametrize(("name", "interval_s"), [("DJI_0001.MP4", 1), ("clip.mov", 2)])
def test_frames_are_taken_at_the_interval_with_their_positions(project, tmp_path, name, interval_s):
    video = write_video(tmp_path / name)
    write_subtitles(
        video, [f"[latitude: 46.{n}] [longitude: -91.5] [rel_alt: 40.000 abs_alt: 200.0]" for n in range(5)]
    )
    add_imagery(project, [video], interval_s)
    frames, seconds = project.images.all(), range(0, 5, interval_s)
    assert [open_image(f.source).read().mean() for f in frames] == pytest.approx([40 * s for s in seconds], abs=2.5)
    assert [f.camera.latitude for f in frames] == pytest.approx([46 + s / 10 for s in seconds])
    assert add_imagery(project, [video], interval_s) == [frame.id for frame in frames]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("<font>[iso : 100] [latitude : 41.42] [longtitude : 2.23] [altitude: 90.0]</font>", (41.42, 2.23, None)),
        ("HOME(149.02,-20.25) 2017.08.05 14:11:51\nGPS(149.03,-20.26,16) BAROMETER:1.9", (-20.26, 149.03, 1.9)),
        ("F/2.8, SS 120, ISO 100, GPS (8.61, 47.31, 18), D 24.2m, H 6.00m, H.S 2.1m/s", (47.31, 8.61, 6.0)),
        ("GPS(36.61,-6.11,0.0M) BAROMETER:30.3M", (36.61, -6.11, 30.3)),
        ("[latitude: 0.000000] [longitude: 0.000000] [rel_alt: 3.0 abs_alt: 9.0]", (None, None, None)),
    ],
)
def test_each_generation_of_subtitles_gives_its_position(tmp_path, line, expected):
    write_subtitles(tmp_path / "a.MP4", [line])
    camera = Telemetry(tmp_path / "a.MP4").at(0.5)
    assert (camera.latitude, camera.longitude, camera.height_m) == expected


def test_no_position_is_invented_after_the_log_ends(tmp_path):
    write_subtitles(tmp_path / "a.MP4", ["[latitude: 41.42] [longitude: 2.23]"])
    assert Telemetry(tmp_path / "a.MP4").at(30).latitude is None


def test_video_cut_short_is_named(project, tmp_path):
    video = write_video(tmp_path / "cut.mp4")
    video.write_bytes(video.read_bytes()[:600])
    with pytest.raises(InputError, match=r"cut\.mp4"):
        add_imagery(project, [video])


def test_command_says_when_frames_have_no_position(tmp_path):
    result = skysift("add", tmp_path / "p", write_video(tmp_path / "a.mp4"), "--interval", "0.5")
    assert "Added 10 images" in result.stdout and "no .SRT" in result.stderr
