"""Starting a network from what another model has learnt."""

from collections.abc import Sequence

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from skysift.core.errors import InputError
from skysift.detection.suppression import suppression_for
from skysift.models.architecture import Architecture
from skysift.models.card import Card, Model
from skysift.models.class_map import match_classes
from skysift.networks.builder import Network

# Networks of different families agree by chance in a few small tensors.
LEAST_SHARE_CARRIED = 0.25
# Ultralytics' value. A fresh BatchNorm keeps torch's quicker one, so that it settles within a short run.
SETTLED_MOMENTUM = 0.03


def start_network(
    architecture: Architecture,
    classes: Sequence[str],
    parent: Model | None,
    class_map: Sequence[int | None] | None = None,
) -> Network:
    """A network for `classes`, with every weight of `parent` that has a place in it. The rest start afresh.

    A class that the parent knows, by name or alias, keeps its row, so it scores just as it did. `class_map` overrules
    names: it gives each of the parent's classes its place in `classes`.
    """
    suppression_for(architecture.suppression)  # a mistake in it would otherwise show only after training
    network = Network(architecture, len(classes))
    network.try_out()
    if parent is None:
        return network
    own, learnt = network.state_dict(), load_file(parent.weights_path)
    sources = _parent_classes(parent.card, classes, class_map)
    for prefix, module in network.named_modules():
        if isinstance(module, nn.BatchNorm2d) and f"{prefix}.running_mean" in learnt:
            module.momentum = SETTLED_MOMENTUM
        elif module in network.head.class_layers():
            for name in {f"{prefix}.weight", f"{prefix}.bias"} & learnt.keys():
                learnt[name] = _with_rows(own[name], learnt[name], sources, len(parent.card.classes))
    carried = {name: value for name, value in learnt.items() if name in own and value.shape == own[name].shape}
    if sum(map(torch.numel, carried.values())) < LEAST_SHARE_CARRIED * sum(map(torch.numel, learnt.values())):
        raise InputError(
            f"{architecture.name} cannot start from {parent.card.name}, which is a {parent.card.architecture}: "
            "their layers differ. Choose another model to start from, or none."
        )
    network.load_state_dict(carried, strict=False)
    network.inherited = frozenset(carried)
    return network


def _parent_classes(card: Card, classes: Sequence[str], class_map: Sequence[int | None] | None) -> list[int | None]:
    """For each class, one of the parent's classes that map to it: its namesake, else the first."""
    # One row, since the mean of several would score low wherever the parent told those classes apart.
    sources: list[int | None] = []
    for place, name in enumerate(classes):
        rows = [row for row, mapped in enumerate(class_map or ()) if mapped == place]
        rows = rows or [row for row, mapped in enumerate(match_classes(card, [name])) if mapped is not None]
        sources.append(min(rows, key=lambda row: card.classes[row].casefold() != name.casefold(), default=None))
    return sources


def _with_rows(fresh: Tensor, learnt: Tensor, sources: Sequence[int | None], learnt_classes: int) -> Tensor:
    # An anchor head has a set of class rows for each anchor.
    rows, known = fresh.clone().unflatten(0, (-1, len(sources))), learnt.unflatten(0, (-1, learnt_classes))
    if rows[:, 0].shape == known[:, 0].shape:
        for row, source in enumerate(sources):
            if source is not None:
                rows[:, row] = known[:, source]
    return rows.flatten(0, 1)
