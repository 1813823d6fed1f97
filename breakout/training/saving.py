"""What a run keeps: checkpoints, the latest agent, the best, and a summary."""

import collections
import contextlib
import json
from typing import Any

from breakout.agent import Agent, load
from breakout.errors import InputError
from breakout.reports.events import Progress
from breakout.runtime import keras
from breakout.settings.settings import SETTINGS
from breakout.storage.agent_spec import Weights
from breakout.storage.checkpoint import Checkpoint, write_checkpoint
from breakout.storage.config_file import FORMAT_VERSION, as_stored
from breakout.storage.loading import open_model
from breakout.training.build_learner import Parts
from breakout.training.plan import Plan
from breakout.training.user_code import digest

LEARNED = "learned/"  # With averaging, the weights that the optimizer moves.


class Saver:
    def __init__(self, plan: Plan, agent: Agent, parts: Parts) -> None:
        self._settings, self._folder, self._state = plan.settings, plan.folder, plan.state
        self._agent, self._parts, self._hashes = agent, parts, plan.hashes
        self._steps_at_launch = plan.state.steps
        self._optimizer_variables = optimizer_variables(agent, parts.optimizers)
        self._learned = {
            LEARNED + name: variable
            for name, variable in zip(_trainable_names(agent), parts.learned, strict=True)
            if plan.settings.averaging
        }
        if plan.checkpoint:
            self._restore(plan.checkpoint.optimizer_state)
        self.best = Best(plan, agent)
        self._copy = agent.copy()  # So that writing a file never holds the model lock.

    def weights(self) -> Weights:
        with self._parts.shared.reading:
            return self._agent.get_weights()

    def save_checkpoint(self) -> Weights:
        with self._parts.shared.reading:
            weights = self._agent.get_weights()
            variables = self._optimizer_variables | self._learned
            state = {name: variable.numpy() for name, variable in variables.items()}
        spec, optimizer = self._agent.spec, self._settings.optimizer
        checkpoint = Checkpoint(self._state, spec, weights, optimizer, state)
        write_checkpoint(self._folder.checkpoints, checkpoint)
        return weights

    def save_start(self) -> None:
        self.save_checkpoint()  # No later launch may play these seeds again.
        self.best.keep_start(self._agent)

    def save(self, progress: Progress, threads: int, actors: int) -> None:
        state, score = self._state, progress.mean_score_100
        if state.steps > self._steps_at_launch:  # Settings that taught nothing are forgotten.
            stored = json.loads(json.dumps(as_stored(self._settings)))
            _add_changes(state.settings, dict.fromkeys(SETTINGS) | stored)
            _add_changes(state.hashes, self._hashes)
        self._copy.set_weights(self.save_checkpoint())
        self._copy.save(self._folder.model, state.steps, score)
        self.best.offer_by_training_score(self._copy, score)
        self._folder.write_summary(
            steps=progress.steps,
            seconds=progress.seconds,
            steps_per_second=progress.steps_per_second,
            mean_score_100=score,
            episodes=state.episodes,
            best_score=state.best_score,
            evaluated_at=state.evaluated_at,
            initial_learning_rate=self._settings.initial_rate,
            threads=threads,
            actors=actors,
            trained_with=state.trained_with,
            fingerprint=digest(json.dumps(state.hashes, sort_keys=True)) if state.hashes else None,
            **_settings_as_run(state.settings),
        )

    def _restore(self, stored: Weights) -> None:
        names = {name for name in stored if not name.startswith(LEARNED)}
        if names != set(self._optimizer_variables):
            raise InputError(
                "The checkpoint was made with another loss or optimizer. "
                f"Undo the change to {self._folder.config} or to the code."
            )
        for name, variable in (self._optimizer_variables | self._learned).items():
            variable.assign(stored.get(name, variable))  # Averaging may have been off till now.


class Best:
    """`best.keras`. Only a score of the same kind as its own may replace it."""

    def __init__(self, plan: Plan, agent: Agent) -> None:
        self._folder, self._state = plan.folder, plan.state
        # The weights in the file, while no evaluation of this launch has scored them.
        self.unscored: Weights | None = None
        self._steps: int | None = None  # Those of the file.
        self._weights: Weights | None = None  # Likewise, once this launch has written it.
        self._is_start = bool(plan.start and not plan.checkpoint)
        if self._is_start:
            self.unscored = agent.get_weights()
        elif self._folder.best.exists():
            with contextlib.suppress(InputError):  # A damaged one is worse than any.
                self.unscored = load(file := open_model(self._folder.best)).get_weights()
                self._steps = file.steps
                # A kill can leave the file newer than the checkpoint, so trust the file's score.
                self._state.best_score = (
                    self._state.best_score if file.score is None else file.score
                )
        if _shapes(self.unscored or {}) != _shapes(agent.get_weights()):
            self.unscored = self._state.best_score = None
        # Training scores choose only among agents that have nothing but a training score.
        has_evaluation = plan.settings.eval_every != 0 or self._state.evaluated_at
        self.training_chooses = not (self.unscored and has_evaluation)

    def keep_start(self, agent: Agent) -> None:
        """The model of `init_from` is the one to beat."""
        if self._is_start:
            self._keep(agent, 0, None)

    def note_training_score(self, score: float | None) -> None:
        if self._is_start and self._state.best_score is None and self.training_chooses:
            self._state.best_score = score  # The run's first games are nearly the start's own.

    def offer_by_training_score(self, agent: Agent, score: float | None) -> None:
        is_unknown = self._state.best_score is None and not self._is_start
        if self.training_chooses and (is_unknown or self._beats(score)):
            self._keep(agent, self._state.steps, score)
            self.unscored = agent.get_weights()

    def begin_evaluation(self, agent: Agent, score_again: bool) -> Weights | None:
        """Returns the weights that it must score too, if any."""
        self.unscored = self.unscored or (self._weights if score_again else None)
        self.training_chooses = False
        # With no best so far, keep this one now: the run may stop before the evaluation ends.
        if not self.unscored and self._state.best_score is None:
            self._keep(agent, self._state.steps, None)
            self.unscored = agent.get_weights()
        return self.unscored

    def offer_by_evaluation(
        self, agent: Agent, steps: int, score: float, score_of_unscored: float | None
    ) -> None:
        """Leaves `agent` with other weights."""
        rival, self.unscored = self.unscored, None
        if rival and score_of_unscored is not None and score_of_unscored >= score:
            agent.set_weights(rival)  # It stays, and its file gets the score that kept it there.
            self._keep(agent, self._steps, score_of_unscored)
        elif rival or self._beats(score):
            self._keep(agent, steps, score)

    def _keep(self, agent: Agent, steps: int | None, score: float | None) -> None:
        agent.save(self._folder.best, steps, score)
        self._steps, self._state.best_score, self._weights = steps, score, agent.get_weights()

    def _beats(self, score: float | None) -> bool:
        best = self._state.best_score
        return score is not None and best is not None and score > best


def optimizer_variables(
    agent: Agent, optimizers: list[keras.Optimizer]
) -> dict[str, keras.Variable]:
    """The optimizers' state, under names such as `0/count` and `0/momentum/conv1_kernel`."""
    weights, found = _trainable_names(agent), {}
    for number, optimizer in enumerate(optimizers):
        count, _rate, *averages = optimizer.variables
        found[f"{number}/count"] = count
        # Keras makes one average of each kind per weight, in the weights' order.
        seen = collections.Counter[str]()
        for average in averages:
            kind = average.name.rpartition("_")[2]
            kind = "other" if kind.isdigit() else kind  # Such as Nadam's, which is no weight's.
            found[f"{number}/{kind}/{weights[seen[kind]]}"] = average
            seen[kind] += 1
    return found


def _trainable_names(agent: Agent) -> list[str]:
    names = {id(variable): name for name, variable in agent.variables.items()}
    return [names[id(variable)] for variable in agent.model.trainable_weights]


def _shapes(weights: Weights) -> dict[str, tuple[int, ...]]:
    return {name: array.shape for name, array in weights.items()}


def _add_changes(history: dict[str, list[Any]], now: dict[str, Any]) -> None:
    for name, value in now.items():
        if (values := history.setdefault(name, []))[-1:] != [value]:
            values.append(value)


def _settings_as_run(history: dict[str, list[Any]]) -> dict[str, Any]:
    """For `compare`, since `config.toml` may be edited at any time."""
    latest = {name: values[-1] for name, values in history.items() if values[-1] is not None}
    earlier = {name: values[:-1] for name, values in history.items() if len(values) > 1}
    found = {"settings": latest, "earlier_settings": earlier, "settings_version": FORMAT_VERSION}
    return found if history else {}
