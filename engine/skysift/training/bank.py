"""The sheets whose pixels are at hand, in one block of the device's memory."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch

from skysift.core.arrays import Pixels
from skysift.core.environment import usable_cores
from skysift.core.errors import InputError, UnreadableImageError
from skysift.core.progress import Progress
from skysift.training.sheets import Sheet

MAX_READERS = 4
EMPTY_EVERY = 4


class Bank:
    """Sheets arrive while training goes on. Where not all fit, they take turns, and the oldest makes room."""

    def __init__(
        self, sheets: Sequence[Sheet], capacity_px: int, device: torch.device, seed: Sequence[int], progress: Progress
    ) -> None:
        capacity_px = max(min(capacity_px, sum(sheet.area for sheet in sheets)), *(sheet.area for sheet in sheets))
        self.pixels = torch.empty(capacity_px, 3, dtype=torch.uint8, device=device)
        self.starts: dict[Sheet, int] = {}
        self._progress, self._end, self._credit_px, self._turn = progress, 0, 0.0, 0
        shuffled = [sheets[index] for index in np.random.default_rng(seed).permutation(len(sheets))]
        # Empty ground waits apart, so that a survey that is mostly empty never crowds the objects out.
        self._with_objects = deque(sheet for sheet in shuffled if len(sheet.objects))
        self._empty = deque(sheet for sheet in shuffled if not len(sheet.objects))
        self._reader_count = min(usable_cores(), MAX_READERS)
        self._readers = ThreadPoolExecutor(self._reader_count)
        self._reading: deque[tuple[Sheet, Future[Pixels]]] = deque()

    def advance(self, source_px: float, *, wait: bool) -> bool:
        """Read about this many more pixels, and say whether the sheets changed. With `wait`, runs repeat."""
        self._credit_px, changed = min(self._credit_px, 0) + source_px, False
        while True:
            starved = not any(len(sheet.objects) for sheet in self.starts)
            while len(self._reading) < self._reader_count and (self._credit_px > 0 or starved):
                if not (sheet := self._next_sheet()):
                    break
                self._credit_px -= sheet.window.area
                self._reading.append((sheet, self._readers.submit(sheet.read)))
            if not self._reading or not (wait or starved or self._reading[0][1].done()):
                break
            self._store(*self._reading.popleft())
            changed = True
        if starved:
            raise InputError("None of the labelled images can be read. Reconnect their drive, or relink the project.")
        return changed

    def close(self) -> None:
        self._readers.shutdown(cancel_futures=True)

    def _next_sheet(self) -> Sheet | None:
        self._turn += 1
        queues = (self._with_objects, self._empty)[:: 1 if self._turn % EMPTY_EVERY else -1]
        return next((queue.popleft() for queue in queues if queue), None)

    def _store(self, sheet: Sheet, reading: Future[Pixels]) -> None:
        try:
            pixels = reading.result()
        except UnreadableImageError as error:
            self._progress.notice(f"Left out of training: {error}")
            return
        start = self._end if self._end + sheet.area <= len(self.pixels) else 0
        self._end = start + sheet.area
        for old, old_start in list(self.starts.items()):
            if old_start < self._end and old_start + old.area > start:
                del self.starts[old]
                (self._with_objects if len(old.objects) else self._empty).append(old)
        self.pixels[start : self._end] = torch.from_numpy(np.require(pixels, requirements=("C", "W"))).view(-1, 3)
        self.starts[sheet] = start
