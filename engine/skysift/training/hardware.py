"""The device to train on, and how to use it well."""

import ctypes
import math
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from skysift.core.environment import usable_cores
from skysift.core.errors import InputError
from skysift.training.recipe import Settings

CPU_BANK_PX, CPU_LANES = 330_000_000, 2
BATCHES = {"cpu": (530_000, 8), "mps": (2_000_000, 16), "cuda": (13_000_000, 32)}
"""The pixels to aim at in a batch, and the most chips."""
HASTY_PX, ENOUGH_PX = 100e6, 240e6
CORE_PX_PER_S, BF16_GAIN, CORE_SCALING = 0.5e6, 3, 0.7
"""How fast a CPU trains. Rough figures do, since the recipe changes gradually with them."""
COMPILE_FROM_MINUTES, COMPILE_FROM_STEPS = 20, 20_000
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


@dataclass(frozen=True, slots=True)
class Hardware:
    device: torch.device
    bf16: bool
    compiled: bool
    processes: int
    bank_px: int
    """How many pixels of ground may stay in the device's memory."""
    lanes: int = 1

    def batch_for(self, chip_px: int, share: float) -> int:
        pixels, most = BATCHES[self.device.type]
        return max(2, self.lanes * round(share * min(pixels / chip_px**2, most) / self.lanes))

    def haste(self, settings: Settings) -> float:
        """From 0, where a run has time to see ENOUGH_PX, to 1 where it has time for HASTY_PX or fewer."""
        if settings.steps or self.device.type != "cpu":
            return 0
        px_per_s = CORE_PX_PER_S * (BF16_GAIN if self.bf16 else 1) * usable_cores() ** CORE_SCALING
        return min(max(math.log(ENOUGH_PX / (px_per_s * settings.minutes * 60), ENOUGH_PX / HASTY_PX), 0), 1)

    @contextmanager
    def as_one_lane(self) -> Iterator[None]:
        """For work that is not divided among the lanes, and so may have the cores of them all."""
        threads = torch.get_num_threads()
        torch.set_num_threads(threads * self.lanes)
        try:
            yield
        finally:
            torch.set_num_threads(threads)

    def autocast(self) -> torch.autocast:
        # The cache of cast weights would outlive a CUDA graph's capture.
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16, cache_enabled=False)


def claim_hardware(settings: Settings, rank: int = 0) -> Hardware:
    """Choose the device, and set this process up for it."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    kind = next(name for name in present if present[name]) if settings.device == "auto" else settings.device
    if not present[kind]:
        raise InputError(f"PyTorch finds no {kind.upper()} device on this computer. Train on the CPU instead.")
    gpus = torch.cuda.device_count() if kind == "cuda" else 1
    processes = min(settings.processes or gpus, usable_cores() + 1 if kind == "cpu" else gpus)
    lanes = min(usable_cores(), CPU_LANES) if kind == "cpu" and processes == 1 else 1
    torch.set_num_threads(max(1, usable_cores() // processes // lanes))
    if kind != "cuda":
        _keep_freed_memory()
        # Without these instructions bf16 is emulated, and several times slower than float32.
        bf16 = kind == "cpu" and (torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())
        return Hardware(torch.device(kind), bf16, False, processes, CPU_BANK_PX // processes, lanes)
    torch.cuda.set_device(rank)
    torch.cuda.set_stream(torch.cuda.Stream())  # the default stream cannot be captured as a graph
    long = settings.steps >= COMPILE_FROM_STEPS if settings.steps else settings.minutes >= COMPILE_FROM_MINUTES
    compiled = long and _can_compile() if settings.recipe.compiled is None else settings.recipe.compiled
    torch.backends.cudnn.benchmark = compiled
    bf16, free_bytes = torch.cuda.is_bf16_supported(including_emulation=False), torch.cuda.mem_get_info()[0]
    return Hardware(torch.device("cuda", rank), bf16, compiled, processes, free_bytes // 4 // 3)


def is_out_of_memory(error: Exception) -> bool:
    """Only CUDA has a type for it."""
    words = str(error).lower()
    return isinstance(error, MemoryError) or any(
        phrase in words for phrase in ("out of memory", "can't allocate memory", "not enough memory", "bad_alloc")
    )


def _can_compile() -> bool:
    """Compiling needs Triton and a C compiler, which many machines with a GPU lack."""
    try:
        torch.compile(torch.sin)(torch.zeros(1, device="cuda"))
    except RuntimeError:
        return False
    return True


def _keep_freed_memory() -> None:
    """glibc hands every freed feature map back to the system, and a step then spends a fifth of its time on faults."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 1 << 30)
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 32 << 20)
