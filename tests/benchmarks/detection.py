"""Detection speed beside SAHI with Ultralytics, on the same weights: file to boxes, full size, score 0.25.

    python tests/benchmarks/detection.py [peer] [ways] [scale] [mosaic] [gpu]

With no names it runs all but `gpu`. It needs ../shared, and `peer` and `gpu` need `pip install sahi`.
"""

import contextlib
import io
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
if __name__ != "__mp_main__":  # the window's worker imports this file again, and must share its parent's folders
    HOME = tempfile.TemporaryDirectory(prefix="skysift-benchmark-")
    os.environ["SKYSIFT_HOME"] = HOME.name
WORK = Path(os.environ["SKYSIFT_HOME"])
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import cv2  # noqa: E402
import numpy as np  # noqa: E402
import psutil  # noqa: E402

from skysift.core.environment import usable_cores  # noqa: E402
from skysift.core.overlap import overlapping_pairs  # noqa: E402
from skysift.core.progress import Progress  # noqa: E402
from skysift.core.window import Window  # noqa: E402
from skysift.detection.backends.table import installed_backends  # noqa: E402
from skysift.detection.detector import Detector  # noqa: E402
from skysift.detection.events import Request  # noqa: E402
from skysift.detection.scale import AutoScale  # noqa: E402
from skysift.detection.tiles import tiles_for  # noqa: E402
from skysift.imagery.discovery import find_images, probe  # noqa: E402
from skysift.imagery.reader import open_image  # noqa: E402
from skysift.imagery.source import Source  # noqa: E402
from skysift.models.catalogue import DEFAULT_MODEL, Catalogue  # noqa: E402
from support import DATA, SHARED, skysift  # noqa: E402

SCORE = 0.25
MODEL = Catalogue().find(DEFAULT_MODEL)
BEACH = list(find_images(DATA / "brighton-beach"))


def seconds(job):
    began = time.perf_counter()
    job()
    return time.perf_counter() - began


def each_photo(find, photos):
    """The median time of a photo on its own, once warm."""
    find(photos[-1])
    return statistics.median(seconds(lambda photo=photo: find(photo)) for photo in photos)


def alone(detector, photo, scale=1):
    with open_image(photo) as reader:
        return detector.detect(reader, SCORE, scale=scale)


def in_batch(detector, photos, scale=1):
    """The time of a photo in a batch, once warm."""
    requests = [Request(0, Source(photo), Window(0, 0, 1, 1), scale) for photo in photos]
    list(detector.answer_all(requests[: detector.backend.max_streams], SCORE, Progress()))
    return seconds(lambda: list(detector.answer_all(requests, SCORE, Progress()))) / len(photos)


def sahi(form, device="cpu", half=False, **options):
    """SAHI as its users run it (640 px slices, a fifth of overlap), but with every core."""
    import torch
    import ultralytics
    from safetensors.torch import load_file
    from sahi import AutoDetectionModel
    from sahi.predict import get_sliced_prediction

    sys.path.insert(0, str(SHARED / "reference"))
    from network import build

    ultralytics.utils.torch_utils.NUM_THREADS = usable_cores()
    yolo = ultralytics.YOLO("yolo11n.yaml")
    network = build(DEFAULT_MODEL)
    network.load_state_dict(load_file(MODEL.weights_path))
    network.names, network.args, network.task = dict(enumerate(MODEL.card.classes)), yolo.model.args, "detect"
    network.pt_path, yolo.model = str(WORK / "peer.pt"), network.eval()
    if form != "torch":
        with contextlib.redirect_stdout(io.StringIO()):
            yolo = ultralytics.YOLO(yolo.export(format=form), task="detect")
    if half:
        yolo.overrides["quantize"] = 16
    peer = AutoDetectionModel.from_pretrained("ultralytics", model=yolo, confidence_threshold=SCORE, device=device)
    torch.set_num_threads(usable_cores())
    cv2.setNumThreads(usable_cores())
    return lambda photo: get_sliced_prediction(str(photo), peer, 640, 640, verbose=0, **options)


def compare(ours, peers):
    for name, took in peers.items():
        print(f"  {'SAHI on ' + name:44}{took:7.3f}")
    first = next(iter(peers))
    for name, took in ours.items():
        ratios = f"{peers[first] / took:5.1f}x SAHI on {first}, {min(peers.values()) / took:4.1f}x its fastest"
        print(f"  {'Skysift, ' + name:44}{took:7.3f}  {ratios}")


def peer():
    print(f"Seconds a 4000x2250 photo, {usable_cores()} cores")
    ours = {}
    for name in installed_backends(MODEL):
        detector = Detector(MODEL, name)
        ours[f"{detector.backend.name}, one photo"] = each_photo(lambda p, d=detector: alone(d, p), BEACH[2:5])
        ours[f"{detector.backend.name}, batch"] = in_batch(detector, BEACH[:8])
    compare(ours, {form: each_photo(sahi(form), BEACH[2:5]) for form in ("torch", "onnx", "openvino")})
    arithmetic_limit(min(ours.values()))


def arithmetic_limit(took):
    """Against the best that torch's matrix product reaches, counting only the convolutions run at every cell."""
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    from skysift.networks.export import Inference
    from skysift.networks.weights import load_network

    with FlopCounterMode(display=False) as counter, torch.no_grad():
        Inference(load_network(MODEL))(torch.zeros(1, 640, 640, 3, dtype=torch.uint8), torch.tensor(1.0))
    pixels = sum(tile.window.area for tile in tiles_for(MODEL.card, 4000, 2250))
    gflop = counter.get_total_flops() / 640**2 * pixels / 1e9
    peak = 0
    for kind in (torch.float32, torch.bfloat16):
        square = torch.rand(2048, 2048).to(kind)
        peak = max(peak, 2 * 2048**3 / 1e9 / min(seconds(lambda m=square: m @ m) for _ in range(8)))
    print(f"  {gflop:.0f} GFLOP a photo at {gflop / took:.0f} GFLOP/s: {gflop / took / peak:.0%} of a matrix product's")


def gpu():
    print(f"Seconds a 4000x2250 photo on the GPU, {usable_cores()} cores")
    detector = Detector(MODEL, "torch-cuda")
    ours = {
        "one photo": each_photo(lambda photo: alone(detector, photo), BEACH),
        "batch": in_batch(detector, BEACH * 32),
    }
    assert detector.backend.name == "torch on CUDA"
    peers = {"torch": sahi("torch", "cuda:0"), "torch, float16, batches": sahi("torch", "cuda:0", True, batch_size=40)}
    compare(ours, {name: each_photo(find, BEACH[:4]) for name, find in peers.items()})


def folders():
    """Eight photos each of four kinds."""
    labelled = DATA / "visdrone" / "train"
    crowds = sorted(labelled.glob("annotations/*"), key=lambda path: -path.stat().st_size)[:8]
    crowds = [cv2.imread(str(labelled / "images" / f"{path.stem}.jpg")) for path in crowds]
    kinds = {
        "small, 640x512": [crowd[-512:, :640] for crowd in crowds],
        "large, 5472x3648": [np.tile(cv2.imread(str(photo)), (2, 2, 1))[:3648, :5472] for photo in BEACH[:8]],
        "empty, 4000x2250": [np.full((2250, 4000, 3), 90 + shade, np.uint8) for shade in range(8)],
        "crowded, 4000x2250": [np.tile(crowd, (5, 5, 1))[:2250, :4000] for crowd in crowds],
    }
    for kind, pictures in kinds.items():
        (folder := WORK / kind.split(",")[0]).mkdir()
        for number, picture in enumerate(pictures):
            cv2.imwrite(str(folder / f"{number}.jpg"), picture)
        yield kind, folder


def through_window(folder):
    """Seconds from opening a folder to the first photo's suggestions, and to the last's."""
    from PySide6.QtWidgets import QApplication

    from skysift_app.shell.application import create_application
    from skysift_app.shell.main_window import MainWindow

    application, window, times = QApplication.instance() or create_application(), MainWindow(), []
    window.show()
    began = time.perf_counter()
    window.open_path(folder)
    for wanted in (1, len(list(find_images(folder)))):
        while (
            not window.workspace or len(window.workspace.session.project.suggestions.searches(DEFAULT_MODEL)) < wanted
        ):
            application.processEvents()
            time.sleep(0.02)
        times.append(time.perf_counter() - began)
    window.close()
    return times


def ways():
    for record in WORK.glob("cache/backends/*"):
        record.unlink()
    first, last = through_window(DATA / "brighton-beach")
    print(f"The very first run, twelve 9 MP photos: first suggestions after {first:.1f} s, all after {last:.1f} s")
    print(f"{'Seconds for eight photos, start included':44}{'API, warm':>10}{'command':>9}{'window':>8}{'(first)':>9}")
    for kind, folder in folders():
        api = 8 * in_batch(Detector(MODEL), list(find_images(folder)))
        command = seconds(lambda folder=folder: skysift("detect", folder, "--out", WORK / "found.json"))
        first, last = through_window(folder)
        print(f"  {kind:42}{api:10.2f}{command:9.2f}{last:8.2f}{first:9.2f}")


def scale():
    detector, facts = Detector(MODEL), probe(BEACH[0])
    vehicles = np.isin(MODEL.card.classes, ["car", "van", "truck", "bus"])
    reduced = AutoScale.of(MODEL.card, vehicles).for_image(facts.camera, Window(0, 0, facts.width, facts.height))
    counts = np.zeros(3, int)
    for photo in BEACH:
        full, small = (
            found[vehicles[found.class_scores.argmax(1)]] for found in (alone(detector, photo, s) for s in (1, reduced))
        )
        counts += len(full), len(small), len(set(overlapping_pairs(full.xyxy, small.xyxy, 0.5)[0]))
    full, small = in_batch(detector, BEACH), in_batch(Detector(MODEL), BEACH, reduced)
    print(f"Vehicles only, at scale {reduced:.2f}: {small:.3f} s a photo, {full / small:.1f}x as fast as at full size")
    print("  vehicle boxes: {} at full size, {} reduced, {} in both".format(*counts))


def mosaic(side=40_000):
    import rasterio

    path, block = WORK / "mosaic.tif", cv2.imread(str(BEACH[3]), cv2.IMREAD_COLOR_RGB)[:2048, :2048].transpose(2, 0, 1)
    layout = {"tiled": True, "blockxsize": 512, "blockysize": 512, "compress": "jpeg", "photometric": "ycbcr"}
    place = {"crs": "EPSG:32615", "transform": rasterio.Affine(0.02, 0, 576_000, 0, -0.02, 5_188_000)}
    with rasterio.open(path, "w", "GTiff", side, side, 3, dtype="uint8", **layout, **place) as raster:
        for y in range(0, side, 2048):
            for x in range(0, side, 2048):
                part = block[:, : side - y, : side - x]
                raster.write(part, window=((y, y + part.shape[1]), (x, x + part.shape[2])))
    began, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "skysift_app", "detect", path], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.05)
    assert process.returncode == 0
    print(f"A {side:,} px orthomosaic: {time.perf_counter() - began:.0f} s, in at most {peak / 2**20:,.0f} MB")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("ways", "scale", "mosaic", "peer"):
        {"peer": peer, "ways": ways, "scale": scale, "mosaic": mosaic, "gpu": gpu}[part]()
