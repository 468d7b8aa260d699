"""Loading SAM 2.1 from a folder. The weights are random, so these say nothing of its accuracy."""

import numpy as np
import pytest
from safetensors.numpy import save_file

from skysift.core.errors import InputError

transformers = pytest.importorskip("transformers")

from skysift.networks.sam import Sam  # noqa: E402


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    widths = [8, 16, 32, 64]
    backbone = {"hidden_size": 8, "embed_dim_per_stage": widths, "blocks_per_stage": [1, 1, 1, 1]}
    backbone |= {"model_type": "sam2_hiera_det_model", "global_attention_blocks": []}
    vision = {"backbone_config": backbone, "backbone_channel_list": widths[::-1]}
    made = tmp_path_factory.mktemp("sam")
    transformers.Sam2Model(transformers.Sam2Config(vision_config=vision)).save_pretrained(made)
    return made


def test_a_mask_becomes_the_box_of_its_piece_under_the_point(folder):
    sam = Sam(folder)

    def plant_masks(_module, _inputs, output):
        masks = output.pred_masks[0, 0]
        masks[:] = -1
        masks[0, 64:96, 128:192] = masks[0, 200:210, 10:20] = 1  # the object and a speck
        masks[1] = 1  # all the ground

    sam._model.register_forward_hook(plant_masks)
    boxes, scores = sam.boxes(sam.embed(np.zeros((60, 80, 3), np.uint8)), np.array((0.6, 0.3)))
    assert np.allclose(boxes, [(0.5, 0.25, 0.75, 0.375)], atol=0.002) and len(scores) == 1


def test_weights_of_another_network_are_refused(folder, tmp_path):
    (tmp_path / "config.json").write_bytes((folder / "config.json").read_bytes())
    save_file({"other": np.zeros(1, np.float32)}, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match=r"does not hold SAM 2\.1"):
        Sam(tmp_path)
