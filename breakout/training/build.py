"""The one place that turns `Settings` into the parts of A3C, with their variants and speed-ups."""

import contextlib
import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from breakout import speed
from breakout.a3c import learner
from breakout.a3c.learner import Learner
from breakout.a3c.network import Tensor, actor_critic, convolutional, dense
from breakout.a3c.returns import n_step_returns
from breakout.a3c.rollout import Batch, Rollout, make_batches
from breakout.a3c.shared_model import SharedModel
from breakout.a3c.worker import Worker
from breakout.agent.agent import HEAD_PREFIX, Agent
from breakout.games.actions import Actions
from breakout.games.batch import Games
from breakout.games.episodes import Episodes
from breakout.games.statistics import Statistics
from breakout.runtime import keras, tf
from breakout.settings import Settings
from breakout.settings.functions import LOSSES, OPTIMIZERS
from breakout.speed.fusing import fused
from breakout.speed.lock import Reading, Writing
from breakout.speed.precision import has_bfloat16, in_bfloat16
from breakout.speed.traced import Traced, signature_of
from breakout.training import checks
from breakout.training.user_code import UserCode
from breakout.variants import averaging, lookahead
from breakout.variants.a2c import SynchronousModel
from breakout.variants.gae import lambda_returns
from breakout.variants.inputs import prepare
from breakout.variants.lstm import RecurrentWorker, add_lstm
from breakout.variants.many_games import ManyGamesWorker
from breakout.variants.minibatches import epochs, minibatches


def build_model(
    settings: Settings,
    observations: Tensor,
    actions: Actions,
    statistics: Statistics | None,
    network: Callable[[Tensor], Any] | None = None,
) -> keras.Model:
    def init(gain: float = 2**0.5) -> keras.Initializer:
        if settings.initializer == "orthogonal":
            return keras.initializers.Orthogonal(gain)
        return keras.initializers.GlorotUniform()

    x = prepare(observations, statistics, settings.game_spec.kind.stacks_frames)
    x = keras.layers.Identity(name="prepared")(x)
    is_dense = not network and len(x.shape) == 2
    network = network or partial(dense if is_dense else convolutional, init=init)
    features, heads = checks.features_and_heads(network(x))
    extra = [keras.layers.Identity(name=HEAD_PREFIX + name)(head) for name, head in heads.items()]
    inputs, for_critic = observations, features
    if "lstm" in settings.variants:
        memory, (features, *state) = add_lstm(features, actions, init)
        inputs, extra = [observations, *memory], [*state, *extra]
        for_critic = features
    elif is_dense:
        for_critic, _ = checks.features_and_heads(dense(x, init, "critic"))
    return actor_critic(inputs, features, for_critic, extra, actions.policy_size, init)


class Parts:
    """What the workers share. Every `tf.function` is traced here, before a thread starts."""

    def __init__(self, settings: Settings, agent: Agent, code: UserCode, threads: int) -> None:
        self._settings, self._agent = settings, agent
        self._variables = self.learned = agent.model.trainable_weights
        self._update: Callable[..., None] = learner.update
        if settings.averaging:
            with tf.device(agent.device):
                self.learned = averaging.copies_to_learn(self._variables)
            self._update = partial(averaging.update, settings.averaging, self._variables)
        self._weights = [tf.TensorSpec(variable.shape) for variable in self._variables]
        self._many_games = "many_games" in settings.variants
        self.optimizers: list[keras.Optimizer] = []

        self._decide = agent.trace(settings.envs_per_thread)
        self._make_batches = self._build_batches(code.load("returns"))
        loss = self._with_settings(
            code.load("loss") or LOSSES.load(settings.loss),
            reads=("value_weight", "entropy_weight", "reduction", "standardise_advantages"),
        )
        if settings.loss == "textbook":
            from breakout.variants.textbook import in_turn

            self.learner = in_turn(lambda part: self._build_learner(partial(loss, part=part)))
        else:
            self.learner = self._build_learner(loss)
        self.shared = self._build_shared_model(threads)

    def worker(self, games: Games, random: np.random.Generator) -> Worker:
        settings, scale = self._settings, self._agent.spec.reward_scale
        games.stagger()
        episodes = Episodes(games, settings.life_terminal, settings.reward_clip, scale)
        parts = episodes, self.shared, self.learner, settings.t_max, random
        if self._agent.lstm:
            return RecurrentWorker(*parts, self._agent.lstm)
        return ManyGamesWorker(*parts) if self._many_games else Worker(*parts)

    def _build_batches(self, own: Callable[..., Any] | None) -> Callable[[Rollout], list[Batch]]:
        settings = self._settings
        default = n_step_returns if settings.gae_lambda == 1 else lambda_returns
        estimator = self._with_settings(own or default, reads=("gae_lambda",) if own else ())
        returns = checks.checked_returns(estimator, settings.discount)
        if settings.as_printed:
            from breakout.variants.textbook import returns_as_printed

            returns = partial(returns_as_printed, returns)
        batches = partial(make_batches, estimate_returns=returns)
        if settings.minibatches > 1:
            batches = partial(minibatches, batches, settings.minibatches, bool(self._agent.lstm))
        return partial(epochs, batches, settings.epochs) if settings.epochs > 1 else batches

    def _build_learner(self, loss: Callable[..., Any]) -> Learner:
        settings, agent = self._settings, self._agent
        batches = self._make_batches(checks.blank_rollout(agent, self._decide, settings))
        # The paper's rollouts come in all lengths. A size that is fixed runs faster.
        rows, *others = {len(batch.actions) for batch in batches}
        fixed = self._many_games and rows > 1 and not others
        network, max_norm = agent.network_for_learning(settings.t_max), settings.max_gradient_norm
        loss = checks.checked_loss(loss)
        gradients = partial(learner.gradients, network, self._variables, loss, max_norm)
        mixed = settings.bfloat16 and has_bfloat16(agent.device)
        with checks.blaming(f"The loss {settings.loss}"):
            with in_bfloat16(agent.model) if mixed else contextlib.nullcontext():
                batch = signature_of(batches[0], rows if fixed else None)
                self.gradients = Traced(gradients, agent.device, self._weights, batch)
            self.gradients(self._read(), batches[0])  # XLA compiles at the first call.

        self.optimizers.append(optimizer := OPTIMIZERS.load(settings.optimizer)())
        with tf.device(agent.device):
            optimizer.build(self.learned)
        update = fused(partial(self._update, optimizer, self.learned))
        update = Traced(update, agent.device, self._weights, tf.TensorSpec([]))
        checks.rehearse(
            update, self._weights, [*self._variables, *self.learned, *optimizer.variables]
        )
        return Learner(self._make_batches, checks.finite(self.gradients), update)

    def _build_shared_model(self, threads: int) -> SharedModel:
        settings, device, decide = self._settings, self._agent.device, self._decide
        if not self._many_games:  # Then it is also asked about a whole rollout at once.
            one, many = decide, self._agent.trace(None)

            def decide(states: Any) -> Any:
                return (one if len(states["observations"]) == 1 else many)(states)

        functions = decide, Traced(self._read, device), self.learner.update
        if "a2c" in settings.variants:
            shared: SharedModel = SynchronousModel(*functions, workers=threads)
        elif settings.lookahead and (ahead := lookahead.updates_ahead(threads)):
            forecast = Traced(partial(lookahead.forecast, ahead), device, *[self._weights] * 2)
            shared = lookahead.LookaheadModel(*functions, ahead=ahead, forecast=forecast)
        else:
            shared = SharedModel(*functions)
        if speed.ENABLED:
            shared.reading = reading = Reading()
            shared.writing = Writing(reading)
        return shared

    def _read(self) -> list[tf.Tensor]:
        # TensorFlow copies a variable when it is next written, so reading costs almost nothing.
        return [variable.value.read_value() for variable in self.learned]

    def _with_settings(self, function: Any, reads: tuple[str, ...]) -> Callable[..., Any]:
        """Give a function the settings that it names after its first two arguments."""
        names = list(inspect.signature(function).parameters)[2:]
        checks.refuse_unread(self._settings, [name for name in reads if name not in names])
        reduction = tf.reduce_sum if self._settings.reduction == "sum" else tf.reduce_mean
        values = vars(self._settings) | {"reduction": reduction}
        return partial(function, **{name: values[name] for name in names if name in values})
