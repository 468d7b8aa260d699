"""What torch makes of the trial pixels, to check a graph against."""

import torch

from skysift.core.arrays import Floats
from skysift.models.card import Model
from skysift.models.graphs import trial_pixels
from skysift.networks.export import Inference
from skysift.networks.weights import load_network


@torch.no_grad()
def try_network(model: Model) -> tuple[Floats, Floats]:
    found = Inference(load_network(model))(torch.from_numpy(trial_pixels())[None], torch.tensor(0.0))
    return found.boxes.numpy(), found.scores.numpy()
