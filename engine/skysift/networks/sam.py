"""SAM 2.1, through the optional `transformers` package."""

from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor
from transformers import Sam2ImageProcessor, Sam2Model, logging

from skysift.core.arrays import Floats, Pixels
from skysift.core.environment import usable_cores
from skysift.core.errors import InputError

SIDE_PX, LARGEST_SHARE = 1024, 0.8


class Sam:
    """Points and boxes are shares of the picture's width and height."""

    def __init__(self, folder: Path) -> None:
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        torch.set_num_threads(usable_cores())
        refusal = f"{folder} does not hold SAM 2.1. Choose a copy of facebook/sam2.1-hiera-tiny, or download it."
        try:
            model, report = Sam2Model.from_pretrained(
                folder, local_files_only=True, use_safetensors=True, output_loading_info=True
            )
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            raise InputError(refusal) from error
        if report["missing_keys"]:  # they would be left random
            raise InputError(refusal)
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._model, self._processor = model.eval().to(self._device), Sam2ImageProcessor()

    @torch.inference_mode()
    def embed(self, pixels: Pixels) -> list[Tensor]:
        """The slow part, which serves any number of points."""
        prepared = self._processor(pixels.copy(), input_data_format="channels_last", return_tensors="pt")
        return self._model.get_image_embeddings(prepared["pixel_values"].to(self._device))

    @torch.inference_mode()
    def boxes(self, embedding: list[Tensor], point: Floats) -> tuple[Floats, Floats]:
        """A box and a score for each mask at the point, but for masks of the ground itself."""
        prompt = torch.tensor(point * SIDE_PX, dtype=torch.float32, device=self._device).reshape(1, 1, 1, 2)
        output = self._model(image_embeddings=embedding, input_points=prompt, multimask_output=True)
        x, y = np.clip(point * SIDE_PX, 0, SIDE_PX - 1).astype(int)
        boxes, scores = [], []
        for logits, score in zip(output.pred_masks[0, 0].cpu().numpy(), output.iou_scores[0, 0].tolist(), strict=True):
            mask = (cv2.resize(logits, (SIDE_PX, SIDE_PX)) > 0).astype(np.uint8)
            if mask[y, x]:
                # Only the piece under the point, since specks elsewhere would stretch the box.
                left, top, width, height = cv2.floodFill(mask, np.zeros(np.add(mask.shape, 2), np.uint8), (x, y), 2)[3]
                if max(width, height) < LARGEST_SHARE * SIDE_PX:
                    boxes.append((left, top, left + width, top + height))
                    scores.append(score)
        return np.reshape(boxes, (-1, 4)) / SIDE_PX, np.array(scores)
