"""A labelled RGB set unlike anything that the bundled model knows: ten kinds of large structure, drawn on real ground.

Each is filled with another photo's texture and varies in shape, colour and heading. Some kinds differ only in their
markings, some are rare, and unlabelled slabs lie among them.
"""

from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from shapely import LineString, Point, affinity, box

from support import DATA

WIDTH, HEIGHT = 960, 704


def disc(x, y, radius):
    return Point(x, y).buffer(radius)


def aircraft(a, b):
    wings = LineString([(0.15 - 0.3 * a, -0.5), (0.1, 0), (0.15 - 0.3 * a, 0.5)]).buffer(0.04 + 0.03 * b, cap_style=2)
    return LineString([(-0.45, 0), (0.45, 0)]).buffer(0.05) | wings | box(-0.5, -0.17, -0.42, 0.17), Point()


def hull(a, b):
    half = 0.08 + 0.07 * a
    outline = shapely.Polygon([(-0.5, -half), (0.25, -half), (0.5, 0), (0.25, half), (-0.5, half)])
    return outline, box(-0.4, -half / 2, -0.3 + 0.4 * b, half / 2)


def tank(a, b):
    return disc(0, 0, 0.5), disc(0, 0, 0.2 + 0.25 * a).boundary.buffer(0.01 + 0.02 * b)


def fan(a, b):
    outline = disc(-0.4, -0.4, 0.85) & box(-0.4, -0.4, 1, 1)
    return outline, box(-0.33, -0.33, 0.15 * a - 0.05, 0.15 * b - 0.05)


def lined_court(a, b):
    half = 0.22 + 0.08 * a
    lines = box(-0.42, -0.75 * half, 0.42, 0.75 * half).boundary | box(-0.22, -0.5 * half, 0.22, 0.5 * half).boundary
    return box(-0.5, -half, 0.5, half), lines.buffer(0.006 + 0.006 * b)


def ringed_court(a, b):
    outline = box(-0.5, -0.24 - 0.08 * a, 0.5, 0.24 + 0.08 * a)
    rings = disc(-0.5, 0, 0.22).boundary | disc(0.5, 0, 0.22).boundary | disc(0, 0, 0.07).boundary
    return outline, rings.buffer(0.006 + 0.006 * b) & outline


def track(a, b):
    spine, radius = LineString([(-0.25, 0), (0.25, 0)]), 0.22 + 0.06 * a
    return spine.buffer(radius), spine.buffer(radius - 0.04 - 0.03 * b)


def jetty(a, b):
    berths = [box(x, -0.14 - 0.1 * b, x + 0.035, 0.14) for x in np.arange(-0.5, 0.47, 0.07 + 0.05 * a)]
    return shapely.union_all([box(-0.5, -0.025, 0.5, 0.025), *berths]), Point()


def span(a, b):
    return box(-0.5, -0.05 - 0.06 * a, 0.5, 0.05 + 0.06 * a), box(-0.5, -0.004 - 0.008 * b, 0.5, 0.004 + 0.008 * b)


def shed(a, b):
    return box(-0.5, -0.2 - 0.1 * a, 0.5, 0.2 + 0.1 * a), box(-0.5, 0, 0.5, 0.2 + 0.1 * a * b)


def slab(a, b):
    return box(-0.5, -0.1 - 0.3 * a, 0.5, 0.1 + 0.3 * a) - disc(0.5, 0.3, 0.2 + 0.4 * b), Point()


@dataclass(frozen=True)
class Kind:
    shape: object
    """Two random shares to an outline and its markings, about one unit long."""
    length_px: int
    most: int


KINDS = (
    Kind(aircraft, 85, 10),
    Kind(hull, 75, 6),
    Kind(tank, 45, 14),
    Kind(fan, 100, 3),
    Kind(lined_court, 70, 7),
    Kind(ringed_court, 85, 3),
    Kind(track, 290, 1),
    Kind(jetty, 130, 5),
    Kind(span, 170, 2),
    Kind(shed, 48, 9),
)
CLASSES = [kind.shape.__name__ for kind in KINDS]


def ground(photos, random):
    photo = photos[random.integers(len(photos))]
    zoom = max(WIDTH / photo.shape[1], HEIGHT / photo.shape[0]) * random.uniform(1.01, 1.8)
    photo = cv2.resize(photo, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    y, x = (random.integers(side - size) for side, size in zip(photo.shape, (HEIGHT, WIDTH), strict=False))
    return photo[y : y + HEIGHT, x : x + WIDTH].astype("f4")


def lay(image, shape, paint, opacity):
    mask = np.zeros((HEIGHT, WIDTH), "u1")
    for part in shapely.get_parts(shape):
        if part.area:
            rings = [(16 * shapely.get_coordinates(ring)).astype("i4") for ring in shapely.get_rings(part)]
            cv2.fillPoly(mask, rings, 255, cv2.LINE_AA, 4)
    here = mask > 0
    image[here] += (np.broadcast_to(paint, image.shape)[here] - image[here]) * mask[here, None] * opacity / 255


def draw_photo(photos, kinds, random):
    """The pixels, and a class and corners for each object."""
    image, texture, taken, rows = ground(photos, random), ground(photos, random), [], []
    zoom, sun = 1.5 ** random.uniform(-1, 1), random.uniform(-5, 5, 2)
    for kind in (*kinds, Kind(slab, 90, 5)):
        heading, colour = random.uniform(0, 360), random.uniform(50, 210) + random.normal(0, 22, 3)
        for _ in range(random.integers(kind.most) + 1):
            length, turn = kind.length_px * zoom * random.uniform(0.75, 1.3), heading + random.normal(0, 25)
            place = random.random(2) * (WIDTH, HEIGHT)
            outline, marks = (
                affinity.translate(affinity.rotate(affinity.scale(s, length, length, 1, (0, 0)), turn, (0, 0)), *place)
                for s in kind.shape(*random.random(2))
            )
            if not box(0, 0, WIDTH, HEIGHT).contains(outline) or any(outline.intersects(other) for other in taken):
                continue
            taken.append(outline.envelope)
            paint = colour + random.normal(0, 15) + (texture - texture.mean()) * random.uniform(0.15, 0.5)
            lay(image, affinity.translate(outline, *sun), 0, 0.35)
            lay(image, outline, paint, random.uniform(0.8, 1))
            lay(image, marks, paint + random.choice((-1, 1)) * random.uniform(35, 90), 1)
            if kind in KINDS:
                rows.append((KINDS.index(kind), *outline.bounds))
    return cv2.GaussianBlur(image, (0, 0), random.uniform(0.5, 1.1)).clip(0, 255).astype("u1"), rows


def write_set(folder, count, seed, half):
    """Photos with YOLO labels. The two halves share no photo of the ground."""
    sources = sorted((DATA / "visdrone/train/images").iterdir())[::5] + sorted((DATA / "brighton-beach").glob("*.JPG"))
    photos = [cv2.imread(str(path), cv2.IMREAD_REDUCED_COLOR_2) for path in sources[half::2]]
    random = np.random.default_rng((seed, half))
    folder.mkdir(parents=True)
    (folder / "classes.txt").write_text("\n".join(CLASSES))
    for number in range(count):
        pixels, rows = draw_photo(photos, {KINDS[number % 10]: 0, KINDS[random.integers(10)]: 0}, random)
        cv2.imwrite(str(folder / f"{half}-{number:03}.jpg"), pixels)
        lines = (
            f"{kind} {(x1 + x2) / 2 / WIDTH} {(y1 + y2) / 2 / HEIGHT} {(x2 - x1) / WIDTH} {(y2 - y1) / HEIGHT}\n"
            for kind, x1, y1, x2, y2 in rows
        )
        (folder / f"{half}-{number:03}.txt").write_text("".join(lines))
    return folder
