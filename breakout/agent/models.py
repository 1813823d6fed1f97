"""Keras models from what was stored: a `.keras` file, or an architecture and named weights."""

import collections
import json
import shutil
import tempfile
from pathlib import Path

from breakout.errors import InputError, first_line
from breakout.runtime import keras, tf
from breakout.storage.agent_spec import Weights
from breakout.storage.keras_file import check_architecture
from breakout.storage.loading import ModelFile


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


def read_model(file: ModelFile, device: str) -> keras.Model:
    try:
        with tf.device(device), tempfile.TemporaryDirectory() as scratch:
            copy = shutil.copyfile(file.path, Path(scratch, "agent.keras"))  # Keras goes by names.
            model = keras.models.load_model(copy, compile=False, safe_mode=True)
    except Exception as error:
        raise InputError(f"Keras cannot open {file.path}: {first_line(error)}") from error
    inputs, outputs = (
        [tuple(tensor.shape[1:]) for tensor in getattr(model, side, [])]
        for side in ("inputs", "outputs")
    )
    takes, gives = [file.spec.observation_shape], [(file.spec.actions.policy_size,), (1,)]
    has_lstm = "with_last_step" in [layer.name for layer in getattr(model, "layers", [])]
    if (inputs[:1], outputs[:2], has_lstm) != (takes, gives, file.spec.recurrent):
        raise InputError(
            f"{file.path} holds another network than its agent needs: it takes {inputs} and gives "
            f"{outputs}, and must take {takes} and give {gives}, "
            f"{'with' if file.spec.recurrent else 'without'} an LSTM."
        )
    return model
