"""The Keras model's function, arranged for speed on a CPU and taking its weights as an argument.

Taking weights lets a worker differentiate its own copy while others change the shared ones.
The tests hold this equal to the model in `network.py`.
"""

from collections.abc import Mapping

from breakout.agent.network import INPUT_CLIP
from breakout.agent.spec import HIDDEN_UNITS, STATE_SIZE
from breakout.runtime import fused, tf

Tensors = Mapping[str, tf.Tensor]


def forward(
    weights: Tensors, frames: tf.Tensor, memory: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """One step of N games: logits (N, actions), values (N,) and the LSTM's next state.

    `frames` is (N, 4, 84, 84) uint8 and `memory` is (N, memory size).
    """
    features, state = _trunk(weights, frames), memory
    if "lstm_kernel" in weights:
        from_inputs = _lstm_inputs(weights, features, memory)
        state = _lstm_step(weights, from_inputs, memory[:, :STATE_SIZE])
        features = state[:, :HIDDEN_UNITS]
    return *_heads(weights, features), state


def unroll(weights: Tensors, frames: tf.Tensor, memory: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """T steps of N games, for learning: logits (T * N, actions) and values (T * N,).

    `frames` is (T * N, 4, 84, 84), a step at a time, and `memory` is (T, N, memory size).
    Only the first step's state is read. The rest are recomputed, so that gradients pass through.
    """
    features = _trunk(weights, frames)
    if "lstm_kernel" in weights:
        from_inputs = _lstm_inputs(weights, features, tf.reshape(memory, [-1, memory.shape[2]]))
        from_inputs = tf.reshape(from_inputs, [tf.shape(memory)[0], -1, 4 * HIDDEN_UNITS])
        # A game's first step has no last action, so this is 0 there and 1 elsewhere.
        continues = tf.reduce_sum(memory[:, :, STATE_SIZE:-1], axis=2, keepdims=True)
        states = tf.scan(
            lambda state, step: _lstm_step(weights, step[0], state * step[1]),
            (from_inputs, continues),
            initializer=memory[0, :, :STATE_SIZE],
        )
        features = tf.reshape(states[:, :, :HIDDEN_UNITS], [-1, HIDDEN_UNITS])
    return _heads(weights, features)


def _trunk(weights: Tensors, frames: tf.Tensor) -> tf.Tensor:
    # oneDNN convolves a batch of one about 50 times slower than a batch of two, so pad it.
    # A fixed batch size means that XLA runs this, which has no such trap.
    count = tf.shape(frames)[0]
    if frames.shape[0] is None:
        frames = tf.pad(frames, [[0, tf.maximum(2 - count, 0)], [0, 0], [0, 0], [0, 0]])
    kernel = weights["conv1_kernel"]
    if "pixel_mean" in weights:
        # Mixing the frames is linear, so mix the small kernel and not every pixel.
        kernel = tf.matmul(weights["motion_kernel"], kernel)
        scale = tf.math.rsqrt(weights["pixel_variance"])
        x = _normalised_blocks(frames, tf.convert_to_tensor(weights["pixel_mean"]), scale)
    else:
        x = _normalised_blocks(frames, tf.constant(0.0), tf.constant(1 / 255))
    # On 4x4 blocks of pixels, an 8x8 convolution of stride 4 is a 2x2 one of stride 1.
    kernel = tf.reshape(kernel, [2, 4, 2, 4, 4, 16])
    kernel = tf.reshape(tf.transpose(kernel, [0, 2, 4, 1, 3, 5]), [2, 2, 64, 16])
    x = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, kernel, 1, "VALID"), weights["conv1_bias"]))
    x = tf.nn.conv2d(x, weights["conv2_kernel"], 2, "VALID")
    x = tf.nn.relu(tf.nn.bias_add(x, weights["conv2_bias"]))
    return tf.nn.relu(_linear(weights, "dense", tf.reshape(x, [-1, 9 * 9 * 32])))[:count]


@fused
def _normalised_blocks(frames: tf.Tensor, mean: tf.Tensor, scale: tf.Tensor) -> tf.Tensor:
    """(N, 4, 84, 84) uint8 as (N, 21, 21, 64): a channel per frame and pixel of a 4x4 block."""
    x = tf.clip_by_value((tf.cast(frames, tf.float32) - mean) * scale, -INPUT_CLIP, INPUT_CLIP)
    x = tf.transpose(tf.reshape(x, [-1, 4, 21, 4, 21, 4]), [0, 2, 4, 1, 3, 5])
    return tf.reshape(x, [-1, 21, 21, 64])


def _lstm_inputs(weights: Tensors, features: tf.Tensor, memory: tf.Tensor) -> tf.Tensor:
    """The part of the gates that does not depend on the state, and so needs no loop."""
    return _linear(weights, "lstm", tf.concat([features, memory[:, STATE_SIZE:]], axis=1))


def _lstm_step(weights: Tensors, from_inputs: tf.Tensor, state: tf.Tensor) -> tf.Tensor:
    output, cell = tf.split(state, 2, axis=1)
    gates = from_inputs + tf.matmul(output, weights["lstm_recurrent_kernel"])
    admit, keep, candidate, show = tf.split(gates, 4, axis=1)
    cell = tf.sigmoid(keep) * cell + tf.sigmoid(admit) * tf.tanh(candidate)
    return tf.concat([tf.sigmoid(show) * tf.tanh(cell), cell], axis=1)


def _heads(weights: Tensors, features: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    return _linear(weights, "policy", features), _linear(weights, "value", features)[:, 0]


def _linear(weights: Tensors, layer: str, x: tf.Tensor) -> tf.Tensor:
    return tf.nn.bias_add(tf.matmul(x, weights[f"{layer}_kernel"]), weights[f"{layer}_bias"])
