import numpy as np
import pytest
import rasterio
from PIL import Image, ImageOps
from rasterio.enums import ColorInterp, Resampling

from skysift.core.errors import Cancelled, UnreadableImageError
from skysift.core.progress import Progress, Progressed
from skysift.core.window import Window
from skysift.imagery import bands, raster
from skysift.imagery.reader import open_image
from skysift.imagery.source import Source

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
PICTURE = np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8)
PLANES = np.moveaxis(PICTURE, 2, 0)
LEFT, RIGHT = Window(0, 0, 64, 96), Window(64, 0, 128, 96)


def write(path, planes, *, kinds=None, names=None, mask=None, **options):
    count, height, width = planes.shape
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype=planes.dtype, **options) as dataset:
        if kinds:
            dataset.colorinterp = [ColorInterp[kind] for kind in kinds]
        if names:
            dataset.descriptions = names
        dataset.write(planes)
        if mask is not None:
            dataset.write_mask(mask)
    return path


def read(source, *arguments):
    with open_image(source) as reader:
        return reader.read(*arguments)


@pytest.mark.parametrize(
    ("planes", "options"),
    [
        (PLANES, {}),
        (PLANES, {"bigtiff": "yes", "tiled": True, "compress": "deflate"}),
        (PLANES, {"bigtiff": "yes", "endianness": "big", "interleave": "band"}),
        (PLANES, {"nodata": 255}),
        (PLANES.astype(np.uint16) * 257, {}),
        (PLANES.astype(np.uint16) * 256 + 100, {}),
        (PLANES[::-1], {"kinds": ["blue", "green", "red"]}),
        (PLANES[[2, 1, 0, 0, 1]], {"names": ["Blue", "Green", "Red", "Red edge", "NIR"], "photometric": "minisblack"}),
    ],
)
def test_colour_pictures_come_out_unstretched(tmp_path, planes, options):
    assert np.array_equal(read(write(tmp_path / "a.tif", planes, **options)), PICTURE)


def test_dim_pictures_are_not_brightened(tmp_path):
    for planes in (PLANES // 8, (PLANES // 8).astype(np.uint16) * 257):
        assert np.array_equal(read(write(tmp_path / "a.tif", planes)), PICTURE // 8)


@pytest.mark.parametrize("mode", ["P", "L", "1", "LA", "CMYK"])
def test_palette_grey_and_print_tiffs_match_pillow(tmp_path, mode):
    image = Image.fromarray(PICTURE).convert(mode)
    image.save(tmp_path / "a.tif")
    assert np.array_equal(read(tmp_path / "a.tif"), image.convert("RGB"))


@pytest.mark.parametrize("tag", range(1, 9))
def test_orientation_tag_is_applied_to_every_window(tmp_path, tag):
    image = Image.fromarray(PICTURE)
    image.save(tmp_path / "a.tif", tiffinfo={274: tag})
    image.getexif()[274] = tag
    upright, window = np.array(ImageOps.exif_transpose(image)), Window(5, 10, 45, 70)
    assert np.array_equal(read(tmp_path / "a.tif"), upright)
    assert np.array_equal(read(tmp_path / "a.tif", window), upright[window.slices])
    assert read(tmp_path / "a.tif", window, 0.5).shape == (30, 20, 3)


@pytest.mark.parametrize(
    ("dtype", "low", "high"), [("uint16", 29_000, 31_000), ("int16", -500, 900), ("float32", 0, 0.2)]
)
@pytest.mark.parametrize("sampled_whole_px", [0, 10**9])
def test_one_stretch_serves_every_window(tmp_path, monkeypatch, dtype, low, high, sampled_whole_px):
    monkeypatch.setattr(bands, "SAMPLED_WHOLE_PX", sampled_whole_px)
    ramp = np.broadcast_to(np.linspace(low, high, 128), (1, 96, 128)).astype(dtype)
    path = write(tmp_path / "a.tif", ramp)
    assert np.abs(read(path)[0, :, 1] - np.linspace(0, 255, 128)).max() <= 1
    assert np.array_equal(read(path, RIGHT), read(path)[RIGHT.slices])


def test_twelve_bit_colour_is_stretched_without_changing_hue(tmp_path):
    planes = PLANES.astype(np.uint16) * np.array([16, 8, 4], np.uint16)[:, None, None]
    assert read(write(tmp_path / "a.tif", planes)).max((0, 1)).tolist() == pytest.approx([255, 128, 64], abs=1)


def test_chosen_bands_are_shown(tmp_path):
    path = write(tmp_path / "a.tif", PLANES[[0, 1, 2, 1, 0]], photometric="minisblack")
    assert np.array_equal(read(Source(path, (3, 4, 5))), PICTURE[..., ::-1])
    assert np.array_equal(read(Source(path, (2, 2, 2))), PICTURE[..., [1, 1, 1]])
    with pytest.raises(UnreadableImageError, match="has 5 bands"):
        read(Source(path, (1, 2, 9)))


GROUND = np.broadcast_to(np.arange(128) >= 64, (96, 128))
ALPHA = GROUND[None] * np.uint8(255)


@pytest.mark.parametrize(
    ("planes", "options"),
    [
        (PLANES * GROUND, {"nodata": 0}),
        (PLANES, {"mask": GROUND}),
        (np.concatenate((PLANES, ALPHA)), {"photometric": "rgb", "alpha": "yes"}),
        (np.concatenate((PLANES, PLANES, ALPHA)), {"kinds": ["gray", *["undefined"] * 5, "alpha"]}),
        (np.where(GROUND, PLANES, np.nan).astype("float32"), {}),
        (np.where(GROUND, PLANES, -9999.0).astype("float32"), {"nodata": -9999}),
    ],
)
def test_gaps_are_black_and_are_no_ground(tmp_path, planes, options):
    with open_image(write(tmp_path / "a.tif", planes, **options)) as reader:
        assert not reader.has_ground(LEFT) and reader.has_ground(Window(0, 0, 65, 96))
        assert not reader.read(LEFT).any()
        assert np.abs(reader.read(RIGHT).astype(int) - PICTURE[RIGHT.slices]).max() <= 1


@pytest.fixture
def large(tmp_path, monkeypatch):
    """A raster that counts as too large to read whole, and its picture at an eighth."""
    monkeypatch.setattr(raster, "QUICK_READ_PX", 500_000)
    monkeypatch.setattr(raster, "CHUNK_PX", 100_000)
    picture = np.tile(PICTURE, (2, 2, 1))
    (tmp_path / "in").mkdir()
    return write(tmp_path / "in" / "a.tif", np.moveaxis(picture.repeat(8, 0).repeat(8, 1), 2, 0)), picture


def test_missing_overviews_are_built_in_the_cache_with_progress(large, tmp_path):
    (path, eighth), events = large, []
    before = path.read_bytes()
    with open_image(Source(path, cache=tmp_path / "cache")) as reader:
        assert not reader.is_quick(reader.bounds, 1 / 8)
        assert np.array_equal(reader.read(None, 1 / 8), eighth)
        reader.build_overviews(Progress(events.append))
        assert reader.is_quick(reader.bounds, 1 / 8)
        assert np.array_equal(reader.read(Window(800, 400, 1600, 1200), 1 / 8), eighth[50:150, 100:200])
    assert isinstance(events[0], Progressed)
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == before


def test_cancelled_overviews_leave_nothing(large, tmp_path):
    progress = Progress(lambda _: progress.cancelled.set())
    with open_image(Source(large[0], cache=tmp_path / "cache")) as reader, pytest.raises(Cancelled):
        reader.build_overviews(progress)
    assert not list((tmp_path / "cache").iterdir())


def test_overviews_in_the_file_are_used(large, tmp_path):
    path, eighth = large
    with rasterio.open(path, "r+") as dataset:
        dataset.build_overviews([2, 4, 8], Resampling.average)
    with open_image(Source(path, cache=tmp_path / "cache")) as reader:
        reader.build_overviews(Progress())
        assert reader.is_quick(reader.bounds, 1 / 8) and np.array_equal(reader.read(None, 1 / 8), eighth)
    assert not (tmp_path / "cache").exists()


def test_damaged_and_missing_files_are_named_with_the_cause(tmp_path):
    path = write(tmp_path / "a.tif", PLANES)
    for content, cause in ((path.read_bytes()[:9000], "cut short"), (b"words", "not a TIFF")):
        path.write_bytes(content)
        with pytest.raises(UnreadableImageError, match=f"a.tif.*{cause}"):
            read(path)
    with pytest.raises(UnreadableImageError, match=r"b\.tif: (No such file|The system cannot)"):
        read(tmp_path / "b.tif")
