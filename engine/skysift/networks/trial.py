"""What torch makes of the trial pixels, to check a graph against."""

import torch

from skysift.core.arrays import Floats
from skysift.models.graphs import trial_pixels
from skysift.networks.builder import Network
from skysift.networks.export import Inference


@torch.no_grad()
def try_network(network: Network) -> tuple[Floats, Floats]:
    found = Inference(network)(torch.from_numpy(trial_pixels())[None], torch.tensor(0.0))
    return found.boxes.numpy(), found.scores.numpy()
