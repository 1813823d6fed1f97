"""The actor-critic as a Keras model. Only stock layers, so that plain Keras opens its file."""

from breakout.agent.spec import HIDDEN_UNITS, AgentSpec
from breakout.games.spec import STACK_SHAPE
from breakout.runtime import keras, tf

INPUT_CLIP = 5.0  # Standard deviations.


def build_model(spec: AgentSpec) -> keras.Model:
    """The model with all weights zero; `initial_weights` or a file supplies the real ones."""
    layers = keras.layers
    blank = {"kernel_initializer": "zeros"}
    frames = keras.Input(STACK_SHAPE, dtype="uint8", name="frames")
    inputs, state = [frames], []

    if spec.normalised:
        x = layers.Normalization(axis=(2, 3), name="pixel")(frames)
        # Keras has no layer that clips, so shift, use a capped ReLU, and shift back.
        x = layers.Rescaling(1.0, offset=INPUT_CLIP, name="shift")(x)
        x = layers.ReLU(max_value=2 * INPUT_CLIP, name="clip")(x)
        x = layers.Rescaling(1.0, offset=-INPUT_CLIP, name="unshift")(x)
    else:
        x = layers.Rescaling(1 / 255, name="scale")(frames)
    x = layers.Permute((2, 3, 1), name="channels_last")(x)
    if spec.normalised:
        x = layers.Dense(4, use_bias=False, trainable=False, name="motion", **blank)(x)
    convolution = {"activation": "relu", "data_format": "channels_last", **blank}
    x = layers.Conv2D(16, 8, strides=4, name="conv1", **convolution)(x)
    x = layers.Conv2D(32, 4, strides=2, name="conv2", **convolution)(x)
    x = layers.Flatten(data_format="channels_last", name="flatten")(x)
    x = layers.Dense(HIDDEN_UNITS, activation="relu", name="dense", **blank)(x)

    if spec.recurrent:
        last_action = keras.Input((len(spec.actions),), name="last_action")
        last_reward = keras.Input((1,), name="last_reward")
        state = [keras.Input((HIDDEN_UNITS,), name=name) for name in ("state_h", "state_c")]
        inputs += [last_action, last_reward, *state]
        x = layers.Concatenate(name="with_last_step")([x, last_action, last_reward])
        x = layers.Reshape((1, x.shape[1]), name="one_step")(x)
        lstm = layers.LSTM(
            HIDDEN_UNITS, return_state=True, name="lstm", recurrent_initializer="zeros", **blank
        )
        x, *state = lstm(x, initial_state=state)

    logits = layers.Dense(len(spec.actions), name="policy", **blank)(x)
    value = layers.Dense(1, name="value", **blank)(x)
    return keras.Model(inputs if spec.recurrent else frames, [logits, value, *state], name="a3c")


def variables_by_name(model: keras.Model) -> dict[str, tf.Variable]:
    """The TensorFlow variables inside a model, under names such as `conv1_kernel`."""
    return {
        f"{layer.name}_{weight.name}": weight.value
        for layer in model.layers
        for weight in layer.weights
        if weight.dtype == "float32"
    }
