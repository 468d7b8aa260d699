"""Painting one row of the filmstrip."""

import numpy as np
from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from skysift.core.wording import some
from skysift_app.shell import theme

THUMBNAIL, ROW_HEIGHT, BADGE = QSize(76, 50), 60, 14


def describe(photo: np.void) -> tuple[str, str]:
    """How far a photo has come, and the theme's colour for that."""
    labels = some(int(photo["labels"]), "label")
    states = (
        (not photo["name"], "", "muted"),
        (photo["problem"], "Unreadable", "bad"),
        (photo["done"], f"Done, {labels}", "good"),
        (photo["pending"], f"{photo['pending']:,} to check", "warning"),
        (photo["partly_done"], "Partly done", "good"),
        (not photo["searched"] and not photo["labels"], "Not searched", "muted"),
    )
    return next(((words, ink) for holds, words, ink in states if holds), (labels, "muted"))


def paint_row(painter: QPainter, area: QRect, photo: np.void, thumbnail: QImage | None) -> None:
    colours = theme.current()
    slot = QRect(area.left() + 6, area.top() + 5, THUMBNAIL.width(), THUMBNAIL.height())
    painter.fillRect(slot, QColor(colours.canvas))
    if thumbnail:
        target = QRect(slot.topLeft(), thumbnail.size().scaled(THUMBNAIL, Qt.AspectRatioMode.KeepAspectRatio))
        target.moveCenter(slot.center())
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(target, thumbnail)
    badge = QRect(slot.left(), slot.top(), BADGE + 4, BADGE + 4)
    for field, icon_name, ink in (
        ("done", "check-bold", "good"),
        ("flagged", "flag", "bad"),
        ("notes", "text", "text"),
    ):
        if photo[field]:
            painter.fillRect(badge, QColor(colours.panel))
            theme.icon(icon_name, ink).paint(painter, badge.adjusted(2, 2, -2, -2))
            badge.translate(badge.width(), 0)
    words, (state, ink) = area.adjusted(THUMBNAIL.width() + 14, 11, -4, -11), describe(photo)
    name = painter.fontMetrics().elidedText(photo["name"].rpartition("/")[2], Qt.TextElideMode.ElideLeft, words.width())
    painter.setPen(QColor(colours.text))
    painter.drawText(words, Qt.AlignmentFlag.AlignTop, name)
    painter.setPen(QColor(getattr(colours, ink)))
    painter.drawText(words, Qt.AlignmentFlag.AlignBottom, state)
