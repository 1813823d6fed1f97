"""A model's weights by name, and a model made again from those."""

import collections
import json

from breakout.errors import InputError
from breakout.runtime import keras
from breakout.storage.agent_spec import Weights
from breakout.storage.architecture import check_architecture


def variables_by_name(model: keras.Model) -> dict[str, keras.Variable]:
    """Under names such as `conv1_kernel`. A name that recurs is numbered."""
    variables, uses = {}, collections.Counter[str]()
    for layer in model.layers:
        for weight in layer.weights:
            if weight.dtype == "float32":
                uses[name := f"{layer.name}_{weight.name}"] += 1
                variables[name if uses[name] == 1 else f"{name}#{uses[name]}"] = weight
    return variables


def rebuild(architecture: str, weights: Weights) -> keras.Model:
    check_architecture(architecture, "The network")
    model = keras.saving.deserialize_keras_object(json.loads(architecture), safe_mode=True)
    variables = variables_by_name(model)
    if {k: v.shape for k, v in variables.items()} != {k: v.shape for k, v in weights.items()}:
        raise InputError("The weights do not fit the network that is stored with them.")
    for name, variable in variables.items():
        variable.assign(weights[name])
    for layer in model.layers:
        if isinstance(layer, keras.layers.Normalization):
            layer.finalize_state()  # It computes with a copy of its weights.
    return model
