"""From a checked file to an agent, with the architecture that the file holds."""

import shutil
import tempfile
from pathlib import Path

from breakout.agent.agent import Agent
from breakout.errors import InputError, first_line
from breakout.runtime import keras, tf
from breakout.storage.agent_spec import all_finite
from breakout.storage.loading import ModelFile


def load(file: ModelFile, device: str = "/CPU:0") -> Agent:
    agent = Agent(file.spec, file.weights or _read_model(file, device), device)
    agent.noted = agent.get_weights(), file.steps, file.score
    if not all_finite(agent.get_weights()):
        raise InputError(f"{file.path} holds NaN or infinite weights. Use an earlier model.")
    return agent


def _read_model(file: ModelFile, device: str) -> keras.Model:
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
