import struct
import zlib

import numpy as np
import pytest
import rasterio
from PIL import Image, ImageOps

from skysift.core.errors import UnreadableImageError
from skysift.core.window import Window
from skysift.imagery.discovery import find_images, probe
from skysift.imagery.reader import open_image
from support import skysift, write_noise

PIXELS = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)


def read(path):
    with open_image(path) as reader:
        pixels = reader.read()
        assert pixels.shape[1::-1] == reader.bounds.size_at(1)
        return pixels


def write_16_bit(path):
    with rasterio.open(path, "w", "GTiff", 64, 48, 3, dtype="uint16") as file:
        file.write(PIXELS.transpose(2, 0, 1).astype(np.uint16) * 257)


LOSSLESS = {
    "a.png": lambda path: Image.fromarray(PIXELS).save(path),
    "UPPER.PNG": lambda path: Image.fromarray(PIXELS).save(path),
    "航拍 照片.png": lambda path: Image.fromarray(PIXELS).save(path),
    "really-a-png.jpg": lambda path: Image.fromarray(PIXELS).save(path, "PNG"),
    "a.webp": lambda path: Image.fromarray(PIXELS).save(path, lossless=True),
    "a.bmp": lambda path: Image.fromarray(PIXELS).save(path),
    "rgba.png": lambda path: Image.fromarray(PIXELS).convert("RGBA").save(path),
    "rgba.tif": lambda path: Image.fromarray(PIXELS).convert("RGBA").save(path),
    "16-bit.TIFF": write_16_bit,
}


@pytest.mark.parametrize("name", LOSSLESS)
def test_same_picture_gives_the_same_pixels_however_it_is_saved(tmp_path, name):
    LOSSLESS[name](tmp_path / name)
    assert [probe(path).problem for path in find_images(tmp_path)] == [None]
    assert np.array_equal(read(tmp_path / name), PIXELS)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_as_pillow_applies_it(tmp_path, orientation, suffix):
    exif, path = Image.Exif(), tmp_path / f"a.{suffix}"
    exif[0x0112] = orientation
    Image.fromarray(PIXELS).save(path, exif=exif, lossless=True, subsampling=0)
    with Image.open(path) as image:
        expected = np.asarray(ImageOps.exif_transpose(image))
    assert np.abs(read(path).astype(int) - expected).max() <= 2


@pytest.mark.parametrize("mode", ["L", "P"])
def test_grey_and_palette_images_open_in_colour(tmp_path, mode):
    image = Image.fromarray(PIXELS).convert(mode)
    image.save(tmp_path / "a.png")
    assert np.array_equal(read(tmp_path / "a.png"), image.convert("RGB"))


def test_multi_picture_jpeg_gives_its_first_picture(tmp_path):
    first, preview = Image.new("RGB", (64, 48), "red"), Image.new("RGB", (16, 12), "blue")
    first.save(tmp_path / "DJI_0001.JPG", "MPO", save_all=True, append_images=[preview])
    assert np.abs(read(tmp_path / "DJI_0001.JPG").astype(int) - np.asarray(first)).max() <= 2


def test_reduced_jpeg_window_shows_the_same_ground(tmp_path):
    ramp = np.dstack([*np.meshgrid(np.arange(256), np.arange(256)), np.zeros((256, 256))]).astype(np.uint8)
    Image.fromarray(ramp).save(tmp_path / "a.jpg", quality=100, subsampling=0)
    with open_image(tmp_path / "a.jpg") as reader:
        pixels = reader.read(Window(64, 128, 192, 192), 0.25)
    assert pixels.shape == (16, 32, 3)
    assert np.abs(pixels[0, 0, :2].astype(int) - (65, 129)).max() <= 2


def test_hidden_files_and_thumbnails_are_passed_over(tmp_path):
    kept = ["Thumb Lake/b.jpg", "a.jpg"]
    for name in (
        *kept,
        "._a.jpg",
        "a_thumb.jpg",
        "thumbnails/a.jpg",
        "MISC/THM/a.jpg",
        "@eaDir/a.jpg",
        "p.skysift/a.jpg",
    ):
        write_noise(tmp_path / name, 8, 8)
    assert sorted(path.relative_to(tmp_path).as_posix() for path in find_images(tmp_path)) == kept


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "bmp", "tif"])
@pytest.mark.parametrize("share", [0, 0.001, 0.6])
def test_truncated_file_is_named_with_its_cause(tmp_path, suffix, share):
    path = write_noise(tmp_path / f"cut.{suffix}")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    problem = probe(path).problem
    assert path.name in problem and "damaged" in problem


def test_jpeg_with_data_after_its_end_is_whole(tmp_path):
    path = write_noise(tmp_path / "a.jpg")
    path.write_bytes(path.read_bytes() + bytes(100))
    assert probe(path).problem is None


def test_photo_past_the_pixel_limit_is_refused_from_its_header(tmp_path):
    data = bytearray(write_noise(tmp_path / "bomb.png", 8, 8).read_bytes())
    data[16:24] = struct.pack(">II", 100_000, 100_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "bomb.png").write_bytes(data)
    with pytest.raises(UnreadableImageError, match="300 megapixels"):
        open_image(tmp_path / "bomb.png")


def test_add_names_an_unreadable_image_and_goes_on(tmp_path):
    write_noise(tmp_path / "in/good.jpg")
    (tmp_path / "in/bad.jpg").write_text("not a picture")
    assert "bad.jpg" in skysift("add", tmp_path / "p", tmp_path / "in").stderr
    assert '"images": 1,' in skysift("info", tmp_path / "p", "--json").stdout
