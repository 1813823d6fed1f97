"""Turns the settings into the parts of A3C: chooses the variants, and traces them."""

import contextlib
import inspect
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from breakout.a3c import learner
from breakout.a3c.learner import Learner, rmsprop_optimizer
from breakout.a3c.loss import Loss, Result, paper_loss
from breakout.a3c.network import Outputs
from breakout.a3c.returns import n_step_returns
from breakout.a3c.rollout import Batch, Rollout, make_batches
from breakout.a3c.shared_model import SharedModel
from breakout.a3c.worker import Run, Worker
from breakout.agent import Agent
from breakout.errors import InputError, NoEffectError
from breakout.games.batch import Episodes, Games
from breakout.games.spec import Array
from breakout.machine import usable_cpus
from breakout.runtime import keras, tf
from breakout.settings import Settings
from breakout.speed.fusing import fused
from breakout.speed.lock import model_lock
from breakout.speed.precision import has_bfloat16, in_bfloat16
from breakout.speed.traced import Traced, signature_of
from breakout.training import metrics
from breakout.training.progress import Budget, RolloutReport
from breakout.training.user_code import blaming
from breakout.variants import averaging, lookahead, narrowing, textbook
from breakout.variants.a2c import SynchronousModel
from breakout.variants.adam import adam_optimizer
from breakout.variants.clipped import clipped_loss
from breakout.variants.delay import delayed
from breakout.variants.gae import lambda_returns
from breakout.variants.lstm import RecurrentWorker
from breakout.variants.many_games import ManyGamesWorker
from breakout.variants.minibatches import epochs, minibatches
from breakout.variants.turns import RunInTurns, Turns

Function = Callable[..., Any]
LOSSES: dict[str, Function] = {
    "paper": paper_loss,
    "clipped": clipped_loss,
    "textbook": textbook.textbook_loss,
}
OPTIMIZERS: dict[str, Function] = {
    "rmsprop": rmsprop_optimizer,
    "adam": adam_optimizer,
    "textbook_rmsprop": textbook.textbook_rmsprop_optimizer,
}


class Parts:
    """What the workers share. Every `tf.function` is traced here, before a thread starts."""

    def __init__(
        self,
        settings: Settings,
        agent: Agent,
        users: Callable[[str], Function | None],
        threads: int,
        shared_model: Callable[..., SharedModel] = SharedModel,
    ) -> None:
        """`users` gives the user's own "loss" or "returns", if there is one."""
        self._settings, self._agent, self._variants = settings, agent, settings.traits.variants
        self._variables = self.learned = agent.model.trainable_weights
        self._update: Callable[..., None] = learner.update
        if settings.averaging:
            with tf.device(agent.device):
                self.learned = averaging.copies_to_learn(self._variables)
            self._update = partial(averaging.update, settings.averaging, self._variables)
        self._weights = [tf.TensorSpec(variable.shape) for variable in self._variables]
        self._decide = agent.trace(settings.envs_per_thread)
        self._turns = Turns(usable_cpus()) if "turns" in self._variants else None
        self._ahead = lookahead.updates_ahead(threads) if settings.lookahead else 0
        self.optimizers: list[keras.Optimizer] = []
        self.lock_times = metrics.LockTimes(*model_lock())

        loss = users("loss") or LOSSES[settings.loss]
        usual_returns = n_step_returns if settings.gae_lambda == 1 else lambda_returns
        returns = users("returns") or usual_returns
        self.sources = (
            f"Loss: {_source(loss, settings.loss)}. Returns: {_source(returns, settings.returns)}. "
            f"Optimizer: {_source(OPTIMIZERS[settings.optimizer], settings.optimizer)}."
        )

        self._make_batches = self._build_batches(returns)
        loss = self._with_settings(
            loss, reads=("value_weight", "entropy_weight", "reduction", "standardise_advantages")
        )
        if settings.loss == "textbook":
            plain = textbook.in_turn(lambda part: self._build_learner(partial(loss, part=part)))
        else:
            plain = self._build_learner(loss)
        self.shared = self._build_shared_model(shared_model, plain.update, threads)
        measured = metrics.with_staleness(plain, self.shared)
        self.learner = delayed(measured, settings.delay) if settings.delay else measured

    def worker(self, games: Games, random: np.random.Generator) -> Worker:
        settings, scale = self._settings, self._agent.spec.reward_scale
        games.stagger()
        episodes = Episodes(games, settings.life_terminal, settings.reward_clip, scale)
        parts = episodes, self.shared, self.learner, settings.t_max, random
        if self._agent.lstm:
            return RecurrentWorker(*parts, self._agent.lstm)
        return ManyGamesWorker(*parts) if "many_games" in self._variants else Worker(*parts)

    def work(self, worker: Worker, budget: Budget, send: Callable[[RolloutReport], None]) -> None:
        """What one thread does, until the budget is spent."""
        chapter_logs = self._settings.traits.chapter_logs
        run: Run = metrics.MeasuredRun(worker.games, self.shared, budget, send, chapter_logs)
        try:
            worker.work(RunInTurns(run, self._turns) if self._turns else run)
        finally:  # The others must not wait for this one.
            if self._turns:
                self._turns.leave()
            if isinstance(self.shared, SynchronousModel):
                self.shared.leave()

    def _build_batches(self, estimator: Function) -> Callable[[Rollout], list[Batch]]:
        settings = self._settings
        estimator = self._with_settings(estimator, ("gae_lambda",) if settings.returns else ())
        returns = _checked_returns(estimator, settings.discount)
        if settings.as_printed:
            returns = partial(textbook.returns_as_printed, returns)
        batches = partial(make_batches, estimate_returns=returns)
        if settings.minibatches > 1:
            batches = partial(minibatches, batches, settings.minibatches, bool(self._agent.lstm))
        return partial(epochs, batches, settings.epochs) if settings.epochs > 1 else batches

    def _build_learner(self, loss: Function) -> Learner:
        settings, agent = self._settings, self._agent
        batches = self._make_batches(self._blank_rollout())
        # The paper's rollouts come in all lengths. A size that is fixed runs faster.
        rows, *others = {len(batch.actions) for batch in batches}
        fixed = "many_games" in self._variants and rows > 1 and not others
        network, max_norm = agent.network_for_learning(settings.t_max), settings.max_gradient_norm
        loss = metrics.with_terms(_checked_loss(loss))
        gradients = partial(learner.gradients, network, self._variables, loss, max_norm)
        mixed = settings.bfloat16 and has_bfloat16(agent.device)
        with blaming(f"The loss {settings.loss}"):
            with in_bfloat16(agent.model) if mixed else contextlib.nullcontext():
                batch = signature_of(batches[0], rows if fixed else None)
                self.gradients = Traced(gradients, agent.device, self._weights, batch)
            self.gradients(self._read(), batches[0])  # XLA compiles at the first call.

        self.optimizers.append(optimizer := OPTIMIZERS[settings.optimizer]())
        with tf.device(agent.device):
            optimizer.build(self.learned)
        update: Function = partial(self._update, optimizer, self.learned)
        if self._ahead:
            update = partial(lookahead.update, update, optimizer, self._ahead)
        if (scale := agent.deviation_scale) is not None:
            update = partial(narrowing.update, update, scale, settings.initial_rate)
        update = Traced(fused(update), agent.device, self._weights, tf.TensorSpec([]))
        changed = [*agent.variables.values(), *self.learned, *optimizer.variables]
        _rehearse(update, self._weights, changed)
        return Learner(self._make_batches, metrics.finite(self.gradients), update)

    def _build_shared_model(self, usual: Function, update: Function, threads: int) -> SharedModel:
        device, decide = self._agent.device, self._decide
        if "many_games" not in self._variants:  # Then it is also asked about a whole rollout.
            one, many = decide, self._agent.trace(None)

            def decide(states: Any) -> Any:
                return (one if len(states["observations"]) == 1 else many)(states)

        locks = self.lock_times.reading, self.lock_times.writing
        parts = decide, Traced(self._read, device), update, *locks
        if "a2c" in self._variants:
            return SynchronousModel(*parts, workers=threads)
        if ahead := self._ahead:
            forecast = Traced(partial(lookahead.forecast, ahead), device, *[self._weights] * 2)
            return lookahead.LookaheadModel(*parts, forecast=forecast)
        shared: SharedModel = usual(*parts)
        return shared

    def _read(self) -> list[tf.Tensor]:
        # TensorFlow copies a variable when it is next written, so reading costs almost nothing.
        return [variable.value.read_value() for variable in self.learned]

    def _with_settings(self, function: Function, reads: tuple[str, ...]) -> Function:
        """Give a function the settings that it names after its first two arguments."""
        settings, bound = self._settings, getattr(function, "keywords", {})  # A `partial`'s.
        names = [x for x in list(inspect.signature(function).parameters)[2:] if x not in bound]
        for name in (name for name in reads if name not in names):
            usual = Settings(settings.chosen | {name: None})
            if getattr(settings, name) != getattr(usual, name):
                raise NoEffectError(name, f"Give your function a free argument called {name}.")
        reduction = tf.reduce_sum if settings.reduction == "sum" else tf.reduce_mean
        values = settings.as_dict() | {"reduction": reduction}
        return partial(function, **{name: values[name] for name in names if name in values})

    def _blank_rollout(self) -> Rollout:
        """One with the shapes and types of those to come."""
        games, random = self._settings.envs_per_thread, np.random.default_rng(0)
        signature = self._agent.signature(games)
        states = {name: np.zeros(x.shape, x.dtype.name) for name, x in signature.items()}
        policy, values, _ = self._decide(states)
        ended = np.zeros(games, bool)
        step = Rollout(states, policy, policy.sample(random), np.ones(games), values, values, ended)
        steps = self._settings.t_max
        rollout: Rollout = tf.nest.map_structure(lambda x: np.stack([x] * steps), step)
        return rollout


def _source(function: Function, setting: str | None) -> str:
    """The file of one of the package's functions, or else the user's own name for it."""
    module = str(getattr(function, "__module__", ""))
    return f"{Path(*module.split('.'))}.py" if module.startswith("breakout.") else str(setting)


def _checked_returns(estimator: Function, discount: float) -> Callable[[Rollout], Array]:
    def returns(rollout: Rollout) -> Array:
        with blaming("The estimate of the returns"):
            result = np.asarray(estimator(rollout, discount), np.float32)
        if result.shape != rollout.rewards.shape:
            raise InputError(f"The returns must be {rollout.rewards.shape}, not {result.shape}.")
        return result

    return returns


def _checked_loss(loss: Loss) -> Loss:
    def checked(outputs: Outputs, batch: Batch) -> Result:
        match loss(outputs, batch):
            case (total, dict(terms)) if all(
                tf.convert_to_tensor(x).shape == () for x in (total, *terms.values())
            ):
                terms = {name: tf.cast(term, tf.float32) for name, term in terms.items()}
            case _:
                raise InputError('A loss must return `total, {"name": term}`, each one number.')
        if not any(x is not None for x in tf.gradients(total, tf.nest.flatten(outputs))):
            raise InputError("The loss's total must depend on the network's outputs.")
        return total, terms

    return checked


def _rehearse(update: Function, weights: Any, keeping: list[keras.Variable]) -> None:
    """XLA compiles at the first call, so make one now, and then put everything back."""
    values = [variable.numpy() for variable in keeping]
    update([tf.zeros(weight.shape) for weight in weights], 0.0)
    for variable, value in zip(keeping, values, strict=True):
        variable.assign(value)
