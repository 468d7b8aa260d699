"""The strip in which messages and errors appear."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QFrame, QLabel

from skysift_app.logs import LOG
from skysift_app.shell.session import Message
from skysift_app.shell.theme import icon
from skysift_app.shell.widgets import button, row, text

ICONS = {"good": "check-circle-outline", "warning": "alert-outline", "bad": "alert-circle-outline"}
GOOD_NEWS_MS = 8000


class Banner(QFrame):
    """Shows the newest message; dismissing it uncovers the one before."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "banner")
        self.messages: list[Message] = []
        self._picture, self.words, self._more = QLabel(), text(wrap=True), text("", "muted")
        self.offer = button("", self._take_offer, primary=True)
        self.copy = button("Copy details", lambda: QApplication.clipboard().setText(self.messages[-1].details))
        self._dismiss_all = button("Dismiss all", self.clear)
        buttons = self.offer, self.copy, button("Dismiss", self.dismiss), self._dismiss_all
        self.setLayout(row(self._picture, self.words, self._more, *buttons, margin=8, grow=self.words))
        self.hide()

    def post(self, message: Message) -> None:
        LOG.info("%s\n%s" if message.details else "%s%s", message.text, message.details)
        self.messages = [*(old for old in self.messages if old.text != message.text), message]
        if message.role == "good" and not message.offer:
            QTimer.singleShot(GOOD_NEWS_MS, self, lambda: self.dismiss(message))
        self._refresh()

    def dismiss(self, message: Message | None = None) -> None:
        self.messages = [old for old in self.messages if old is not (message or self.messages[-1])]
        self._refresh()

    def clear(self) -> None:
        self.messages = []
        self._refresh()

    def _take_offer(self) -> None:
        offer = self.messages[-1].offer
        self.dismiss()
        if offer:
            offer[1]()

    def _refresh(self) -> None:
        self.setVisible(bool(self.messages))
        self.offer.setEnabled(any(message.offer for message in self.messages[-1:]))
        if self.messages:
            *older, message = self.messages
            self._picture.setPixmap(icon(ICONS[message.role], message.role).pixmap(20))
            self.words.setText(message.text)
            self._more.setText(f"and {len(older)} more" if older else "")
            self._dismiss_all.setVisible(bool(older))
            self.copy.setVisible(bool(message.details))
            self.offer.setVisible(bool(message.offer))
            self.offer.setText(message.offer[0] if message.offer else "")
