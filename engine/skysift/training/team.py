"""Several processes on one run. The first decides when to step, save and stop, and the others follow."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import torch
import torch.distributed as dist

from skysift.core.errors import SkysiftError
from skysift.core.progress import Progress
from skysift.jobs.worker import Failed, Worker
from skysift.training.hardware import Hardware, claim_hardware
from skysift.training.launch import Job
from skysift.training.trainer import Trainer


class Order(NamedTuple):
    position: float = 0.0
    step: bool = False
    keep: bool = False
    stop: bool = False


def announce(order: Order, hardware: Hardware) -> Order:
    """The first process's order, in every process."""
    if hardware.processes == 1:
        return order
    values = torch.tensor(order, dtype=torch.float64, device=hardware.device)
    dist.broadcast(values, 0)
    return Order(values[0].item(), *values[1:].bool().tolist())


@contextmanager
def followers(job: Job, hardware: Hardware) -> Iterator[None]:
    if hardware.processes == 1:
        yield
        return
    heard: list[object] = []
    with ExitStack() as stack:
        meeting = Path(stack.enter_context(tempfile.TemporaryDirectory()), "meeting")
        for rank in range(1, hardware.processes):
            stack.callback(Worker(f"{__name__}:follow", job, rank, meeting, listener=heard.append).cancel)
        try:
            with _joined(hardware, 0, meeting):
                yield
        except RuntimeError as error:
            if failure := next((event for event in heard if isinstance(event, Failed)), None):
                raise SkysiftError(f"One of the training processes failed. {failure.message}") from error
            raise


def follow(job: Job, rank: int, meeting: Path, *, progress: Progress) -> None:
    hardware = claim_hardware(job.run.record.settings, rank)
    with _joined(hardware, rank, meeting):
        trainer = Trainer(job, hardware, rank, progress)
        with closing(trainer.feed.bank):
            while not (order := announce(Order(), hardware)).stop:
                if order.keep:
                    trainer.keep(0, order.position)
                if order.step:
                    trainer.advance(order.position)


@contextmanager
def _joined(hardware: Hardware, rank: int, meeting: Path) -> Iterator[None]:
    if loopback := {"linux": "lo", "darwin": "lo0"}.get(sys.platform):
        os.environ.update(GLOO_SOCKET_IFNAME=loopback, NCCL_SOCKET_IFNAME=loopback)  # listen to this computer alone
    backend = "nccl" if hardware.device.type == "cuda" and dist.is_nccl_available() else "gloo"
    dist.init_process_group(backend, meeting.as_uri(), world_size=hardware.processes, rank=rank)
    try:
        yield
    finally:
        dist.destroy_process_group()
