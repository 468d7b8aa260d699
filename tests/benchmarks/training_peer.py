"""Ultralytics' own trainer on the bundled network and weights, for training.py."""

import sys
import time

from skysift.core.environment import usable_cores
from skysift.models.card import Card
from skysift.models.catalogue import DEFAULT_MODEL, Catalogue
from skysift.networks.transfer import start_network
from skysift.networks.weights import save_model
from support import SHARED

sys.path.insert(0, str(SHARED / "reference"))

CPU_TUNING = {"batch": 4, "nbs": 4, "optimizer": "AdamW", "lr0": 1e-3, "warmup_epochs": 0, "freeze": 10}
GPU_TUNING = {"batch": 64, "workers": 16, "cache": "ram", "deterministic": False}


class Measured(Exception):
    pass


def make_trainer(data, classes, folder, **options):
    """It starts with our class rows, gets every core, and spends no time on validation, plots or saving."""
    import network
    import ultralytics.utils.torch_utils
    from ultralytics.data import utils as data_utils
    from ultralytics.engine import trainer
    from ultralytics.models.yolo.detect import DetectionTrainer

    ultralytics.utils.torch_utils.NUM_THREADS = usable_cores()
    data_utils.check_font = lambda font: None  # it would download one, for plots
    trainer.check_amp = lambda model: next(model.parameters()).is_cuda  # the real check downloads a model
    parent = Catalogue().find(DEFAULT_MODEL)
    start = start_network(parent.architecture, classes, parent)

    class Peer(DetectionTrainer):
        def setup_model(self):
            self.model = network.build(DEFAULT_MODEL, len(classes))
            self.model.load_state_dict(start.state_dict())

        def validate(self):
            return {}, 0.0

        def save_model(self):
            pass

        def final_eval(self):
            pass

    fixed = {"model": "yolo11n.yaml", "data": str(data), "project": str(folder), "val": False, "plots": False}
    return Peer(overrides=fixed | options), start


def fine_tune(data, classes, folder, seconds, options):
    """The folder of the trained model, in Skysift's format so that one detector and one scorer judge every row."""
    trainer, start = make_trainer(data, classes, folder, device="cpu", time=seconds / 3600, **options)
    trainer.train()
    start.load_state_dict(trainer.ema.ema.state_dict())
    return save_model(
        start.eval(), Card(name=folder.name, architecture=DEFAULT_MODEL, classes=classes), folder / "m"
    ).folder


def images_a_second(data, classes, folder, seconds, options):
    import torch

    trainer, _ = make_trainer(data, classes, folder, device=0, **options)
    ends = []

    def note(_):
        ends.append(time.perf_counter())
        # The first batches were prepared while the model was set up, and would flatter it.
        if len(ends) > 40 and ends[-1] - ends[40] > seconds:
            raise Measured

    trainer.add_callback("on_train_batch_end", note)
    try:
        trainer.train()
    except Measured:
        torch.cuda.synchronize()
    return (len(ends) - 41) * trainer.batch_size / (ends[-1] - ends[40])
