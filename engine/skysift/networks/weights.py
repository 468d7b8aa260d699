"""Networks to and from a model's folder."""

from pathlib import Path

from safetensors.torch import load_file, save_file

from skysift.core.files import replacing
from skysift.models.card import ARCHITECTURE_FILE, Card, Model
from skysift.networks.builder import Network
from skysift.networks.export import export_graph
from skysift.networks.size import count_gflops, count_parameters


def load_network(model: Model) -> Network:
    network = Network(model.architecture, len(model.card.classes))
    network.load_state_dict(load_file(model.weights_path))
    return network.eval()


def save_model(network: Network, card: Card, folder: Path) -> Model:
    """Write weights, architecture, graph and card. The folder appears whole or not at all."""
    card = card.model_copy(update={"parameters": count_parameters(network), "gflops": count_gflops(network)})
    with replacing(folder) as draft:
        draft.mkdir()
        model = Model(draft, card)
        save_file({name: value.cpu().contiguous() for name, value in network.state_dict().items()}, model.weights_path)
        network.architecture.save(draft / ARCHITECTURE_FILE)
        export_graph(network, model.graph_path)
        model.save_card()
    return Model(folder, card)
