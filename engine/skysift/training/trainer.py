"""One process's part in a run: taking steps, and getting over what goes wrong in them."""

import math
from dataclasses import dataclass
from itertools import islice

import torch
import torch.distributed as dist

from skysift.core.errors import InputError, SkysiftError
from skysift.core.progress import Progress
from skysift.networks.transfer import start_network
from skysift.store.ground import Split
from skysift.training.checkpoint import Checkpoint
from skysift.training.criteria import criterion_for
from skysift.training.feed import Feed
from skysift.training.hardware import Hardware, is_out_of_memory
from skysift.training.launch import Job
from skysift.training.layout import Layout
from skysift.training.learner import Learner
from skysift.training.optimisers import rate_at
from skysift.training.sizing import choose_sizing, share_of_new_classes

MOST_ROLLBACKS, CLOSING_BATCHES = 6, 12


@dataclass(frozen=True, slots=True)
class Stepped:
    losses: dict[str, float]
    rate: float
    chips: int


class Trainer:
    def __init__(self, job: Job, hardware: Hardware, rank: int, progress: Progress) -> None:
        record, patches, path = job.run.record, job.ground(Split.TRAIN), job.run.checkpoint_path
        self._hardware, self._progress, self._repeatable = hardware, progress, record.settings.steps is not None
        criterion = criterion_for(record.architecture)
        haste = hardware.haste(record.settings) if job.parent else 0
        recipe = record.settings.recipe.adapted(share_of_new_classes(patches, record.parent_class_ids), haste)
        weighting = max(recipe.class_weighting, criterion.class_weighting)
        self._recipe = recipe = recipe.model_copy(update={"class_weighting": weighting})
        self.sizing = choose_sizing(patches, recipe)

        torch.manual_seed(record.settings.seed)
        rows = [record.class_ids.index(id_) if id_ in record.class_ids else None for id_ in record.parent_class_ids]
        network = start_network(record.architecture, record.card.classes, job.parent, rows if job.parent else None)
        if not any(name.startswith(f"model.{len(network.model) - 1}.") for name in network.inherited):
            criterion.prepare(network, torch.tensor(self.sizing.sizes_px, dtype=torch.float32), self.sizing.chip_px)
        self.learner = Learner(network, criterion, recipe, hardware)
        self.good = Checkpoint.load(path) if path.exists() else Checkpoint.of(self.learner.state(), 0, 0, 0)
        self.learner.restore(self.good.tensors)
        self.step, self._rollbacks = self.good.step, 0

        seed = (record.settings.seed, rank, self.step)
        self.feed = Feed(patches, record.class_ids, self.sizing, recipe, hardware, seed, progress)
        batch = recipe.batch or hardware.batch_for(self.sizing.chip_px, recipe.batch_share)
        self._batch, self.chips_a_step = math.ceil(batch / hardware.lanes), batch * recipe.accumulate
        self.upcoming = self._compose(self.good.position)

    def advance(self, position: float) -> Stepped | None:
        """Take a step at this share of the schedule. None means that it went wrong, and was taken back."""
        rate = rate_at(self._recipe, position) / 2**self._rollbacks
        frozen = position < self._recipe.frozen_share or self.step < self._recipe.frozen_steps
        losses = self._learn(rate, backbone_frozen=frozen)
        self.upcoming = self._compose(position)  # while a GPU is still busy with the step
        values = torch.stack(list(losses.values())) / self._hardware.processes
        if self._hardware.processes > 1:
            dist.all_reduce(values)
        read = dict(zip(losses, values.tolist(), strict=True))
        if not all(map(math.isfinite, read.values())):
            self._roll_back()
            return None
        self.step += 1
        return Stepped(read, rate, self.chips_a_step * self._hardware.processes)

    def keep(self, seconds: float, position: float) -> None:
        """Make the present state the last good one, if it is good; else go back to that."""
        state = Checkpoint.of(self.learner.state(), self.step, seconds, position)
        if state.finite:
            self.good = state
        else:
            self._roll_back()

    def wind_up(self) -> None:
        """After the last step."""
        self.learner.forget_graph()
        batches = (batch for _ in range(CLOSING_BATCHES) for batch in self.feed.paint(self._compose(1), self._batch))
        self.learner.renew_statistics(islice(batches, CLOSING_BATCHES))

    def _compose(self, position: float) -> list[Layout]:
        closing = position > 1 - self._recipe.closing
        return self.feed.layouts(self.chips_a_step, closing=closing, repeatable=self._repeatable)

    def _learn(self, rate: float, *, backbone_frozen: bool) -> dict[str, torch.Tensor]:
        while True:
            try:
                batches = self.feed.paint(self.upcoming, self._batch)
                return self.learner.step(batches, self.step, rate, backbone_frozen=backbone_frozen)
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
            # Outside the handler, whose traceback holds on to the failed step's memory.
            if self._batch == 1:
                raise InputError(
                    "There is too little memory to train on even one chip. "
                    "Close other programs, or choose a smaller architecture or chip size."
                )
            self._batch, batches = math.ceil(self._batch / 2), []
            self.learner.forget_graph()
            self._progress.notice(f"Memory ran short, so training goes on with batches of {self._batch}.")

    def _roll_back(self) -> None:
        self._rollbacks += 1
        if self._rollbacks > MOST_ROLLBACKS:
            raise SkysiftError("Training keeps diverging, even at a far lower learning rate. Start from another model.")
        self.learner.restore(self.good.tensors)
        self.step = self.good.step
        self._progress.notice(f"Training diverged, so it went back to step {self.step} and halved its learning rate.")
