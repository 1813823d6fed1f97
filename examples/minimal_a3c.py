"""The whole of A3C (Mnih et al., 2016, algorithm S3) on one page.

    python examples/minimal_a3c.py                      # CartPole, for a minute or two
    python examples/minimal_a3c.py ALE/Breakout-v5 20000000

Its update is that of `run_a3c.py --preset paper`, which adds speed, saving and logs.
"""

import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

import ale_py
import gymnasium as gym
import keras
import numpy as np
import tensorflow as tf
from skimage.transform import resize

THREADS, T_MAX = 8, 5
DISCOUNT, ENTROPY_WEIGHT, MAX_GRADIENT_NORM = 0.99, 0.01, 40.0
Env = gym.Env[Any, Any]


def make_env(name: str) -> Env:
    if not name.startswith("ALE/"):
        return gym.make(name)
    gym.register_envs(ale_py)
    env = gym.make(name, obs_type="grayscale", repeat_action_probability=0.0)
    small = gym.spaces.Box(0, 1, (84, 84))
    env = gym.wrappers.TransformObservation(env, lambda x: np.float32(resize(x, (84, 84))), small)
    return gym.wrappers.FrameStackObservation(env, 4)  # One frame would not show motion.


def build_model(shape: tuple[int, ...], actions: int) -> keras.Model:
    """One trunk with two heads: the policy's logits, and the value of the state."""
    x = state = keras.Input(shape)
    if len(shape) == 3:
        x = keras.layers.Permute((2, 3, 1))(x)
        x = keras.layers.Conv2D(16, 8, strides=4, activation="relu")(x)
        x = keras.layers.Conv2D(32, 4, strides=2, activation="relu")(x)
    x = keras.layers.Dense(256, activation="relu")(keras.layers.Flatten()(x))
    return keras.Model(state, [keras.layers.Dense(actions)(x), keras.layers.Dense(1)(x)])


class A3C:
    def __init__(self, shape: tuple[int, ...], actions: int) -> None:
        self.model = build_model(shape, actions)
        self.variables = self.model.trainable_variables
        # CartPole pays at every step. Unscaled, the critic's errors would swamp the policy's.
        self.reward_scale, rate = (1.0, 7e-4) if len(shape) == 3 else (0.1, 3e-3)
        self.optimizer = keras.optimizers.RMSprop(rate, rho=0.99, epsilon=0.1)
        self.optimizer.build(self.variables)
        self.lock = threading.Lock()  # Nobody reads the weights while they are half updated.
        self.steps, self.scores = 0, list[float]()

        # Trace every function now, so that the threads only run finished graphs.
        def trace(function: Callable[..., Any], *signature: Any) -> Any:
            return tf.function(function, autograph=False).get_concrete_function(*signature)

        states, per_step = tf.TensorSpec((None, *shape)), tf.TensorSpec([None])
        weights = [tf.TensorSpec(variable.shape) for variable in self.variables]
        chosen = tf.TensorSpec([None], tf.int32)
        self.predict = trace(lambda states: self.model(states), states)
        self.predict_with = trace(self._predict_with, weights, states)
        self.copy_weights = trace(lambda: [tf.identity(v.value) for v in self.variables])
        self.gradients = trace(self._gradients, weights, states, chosen, per_step)
        self.apply = trace(lambda grads: self.optimizer.apply(grads, self.variables), weights)

    def _predict_with(self, weights: list[tf.Tensor], states: tf.Tensor) -> Any:
        return self.model.stateless_call(weights, [], states)[0]

    def _gradients(self, weights: list[tf.Tensor], states: Any, actions: Any, returns: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(weights)
            logits, values = self._predict_with(weights, states)
            log_policy = tf.nn.log_softmax(logits)
            advantages = returns - values[:, 0]  # How much better it went than expected.
            gain = tf.gather(log_policy, actions, batch_dims=1) * tf.stop_gradient(advantages)
            entropy = -tf.reduce_sum(tf.exp(log_policy) * log_policy, axis=1)
            loss = tf.reduce_sum(-gain + 0.5 * advantages**2 - ENTROPY_WEIGHT * entropy)
        return tf.clip_by_global_norm(tape.gradient(loss, weights), MAX_GRADIENT_NORM)[0]

    def learn(self, states: Any, actions: list[int], rewards: list[float], ended: bool) -> None:
        """One update from a rollout. `states` ends with the state after the last action."""
        states = np.array(states, np.float32)
        with self.lock:
            weights = self.copy_weights()
        # The critic stands in for the rewards after the rollout, unless the game is over.
        future = 0.0 if ended else float(self.predict_with(weights, states[-1:])[1][0, 0])
        returns = np.zeros(len(rewards), np.float32)
        for t in reversed(range(len(rewards))):
            reward = self.reward_scale * np.clip(rewards[t], -1, 1)
            returns[t] = future = reward + DISCOUNT * future
        # The slow part holds no lock. Others update meanwhile, which makes A3C asynchronous.
        gradients = self.gradients(weights, states[:-1], np.array(actions, np.int32), returns)
        with self.lock:
            self.apply(gradients)
            self.steps += len(actions)

    def work(self, env: Env, seed: int, budget: int) -> None:
        """One worker: play up to T_MAX steps, learn from them, and repeat."""
        random, (state, _), score = np.random.default_rng(seed), env.reset(seed=seed), 0.0
        while self.steps < budget:
            states, actions, rewards = [state], list[int](), list[float]()
            ended = cut_off = False
            while len(actions) < T_MAX and not (ended or cut_off):
                with self.lock:
                    logits = self.predict(np.array([state], np.float32))[0].numpy()[0]
                # The largest of the logits plus Gumbel noise is a sample of the policy.
                actions.append(int(np.argmax(logits + random.gumbel(size=len(logits)))))
                state, reward, ended, cut_off, _ = env.step(actions[-1])
                states.append(state)
                rewards.append(float(reward))
            self.learn(states, actions, rewards, ended)
            score += sum(rewards)
            if ended or cut_off:
                self.scores.append(score)
                print(f"{self.steps:,} steps: {score:g}, mean {np.mean(self.scores[-100:]):.1f}")
                (state, _), score = env.reset(), 0.0


def train(make: Callable[[], Any], budget: int) -> A3C:
    envs = [make() for _ in range(THREADS)]
    a3c = A3C(envs[0].observation_space.shape, int(envs[0].action_space.n))
    with ThreadPoolExecutor(THREADS) as pool:
        try:
            workers = [pool.submit(a3c.work, env, seed, budget) for seed, env in enumerate(envs)]
            for worker in as_completed(workers):
                worker.result()  # Raises the worker's error, if it had one.
        finally:
            a3c.steps = budget  # After Ctrl-C or an error, this stops the other workers.
    return a3c


if __name__ == "__main__":
    name = sys.argv[1] if len(sys.argv) > 1 else "CartPole-v1"
    train(lambda: make_env(name), int(sys.argv[2]) if len(sys.argv) > 2 else 60_000)
