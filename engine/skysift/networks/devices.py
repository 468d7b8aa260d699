"""The GPUs that torch can use."""

import torch


def gpu_names() -> list[str]:
    names = [torch.cuda.get_device_name(number) for number in range(torch.cuda.device_count())]
    return names + ["Apple GPU (MPS)"] * torch.backends.mps.is_available()
