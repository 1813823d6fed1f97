"""What a run keeps: checkpoints, the latest agent, and the best."""

import collections
import contextlib
import functools

from breakout.agent import Agent
from breakout.errors import InputError
from breakout.reports.events import EvaluationSummary
from breakout.runtime import keras
from breakout.storage.agent_spec import Weights
from breakout.storage.checkpoint import Checkpoint, write_checkpoint
from breakout.storage.files import output_path, write_atomically
from breakout.storage.keras_file import read_description
from breakout.training.build import Parts
from breakout.training.plan import Plan


class Saver:
    def __init__(self, plan: Plan, agent: Agent, parts: Parts) -> None:
        self._settings, self._folder, self._state = plan.settings, plan.folder, plan.state
        self._agent, self._parts = agent, parts
        self._optimizer_variables = optimizer_variables(agent, parts.optimizers)
        if plan.checkpoint:
            self._restore(plan.checkpoint.optimizer_state)
        # A kill can leave `best.keras` newer than the checkpoint, so trust the file's score.
        self._state.best_score = None
        with contextlib.suppress(InputError):
            self._state.best_score = read_description(self._folder.best).score

    @functools.cached_property
    def _copy(self) -> Agent:
        """So that writing a file never holds the model lock."""
        return Agent(self._agent.spec, self.weights(), self._agent.device)

    def weights(self) -> Weights:
        with self._parts.shared.reading:
            return self._agent.get_weights()

    def save_checkpoint(self) -> Weights:
        with self._parts.shared.reading:
            weights = self._agent.get_weights()
            averages = {name: v.numpy() for name, v in self._optimizer_variables.items()}
        spec, optimizer = self._agent.spec, self._settings.optimizer
        checkpoint = Checkpoint(self._state, spec, weights, optimizer, averages)
        write_checkpoint(self._folder.checkpoints, checkpoint)
        return weights

    def save(self, score: float | None) -> None:
        state = self._state
        # Until there is an evaluation to go by, the training score chooses the best.
        is_best = not state.evaluated_at and (state.best_score is None or self._beats_best(score))
        if is_best:
            state.best_score = score
        weights = self.save_checkpoint()
        self._copy.set_weights(weights)
        self._copy.save(self._folder.model, state.steps, score)
        if is_best:
            self._copy.save(self._folder.best, state.steps, score)

    def save_evaluated(self, agent: Agent, result: EvaluationSummary, clip: bytes) -> None:
        if clip:
            path = self._folder.path / "clips" / f"step-{result.steps}.mp4"
            write_atomically(output_path(path, (".mp4",)), clip)
        if not self._state.evaluated_at or self._beats_best(result.mean):
            agent.save(self._folder.best, result.steps, result.mean)
            self._state.best_score = result.mean
        if self._settings.milestones:
            path = self._folder.path / "milestones" / f"step-{result.steps}.keras"
            agent.save(path, result.steps, result.mean)
        self._state.evaluated_at = result.steps

    def _beats_best(self, score: float | None) -> bool:
        best = self._state.best_score
        return score is not None and (best is None or score > best)

    def _restore(self, stored: Weights) -> None:
        if set(stored) != set(self._optimizer_variables):
            raise InputError(
                "The checkpoint was made with another loss or optimizer. "
                f"Undo the change to {self._folder.config} or to the code."
            )
        for name, variable in self._optimizer_variables.items():
            variable.assign(stored[name])
        self._parts.shared.updates = sum(int(each.iterations) for each in self._parts.optimizers)


def optimizer_variables(
    agent: Agent, optimizers: list[keras.Optimizer]
) -> dict[str, keras.Variable]:
    """The optimizers' state, under names such as `0/count` and `0/momentum/conv1_kernel`."""
    names = {id(variable): name for name, variable in agent.variables.items()}
    weights = [names[id(variable)] for variable in agent.model.trainable_weights]
    found = {}
    for number, optimizer in enumerate(optimizers):
        count, _rate, *averages = optimizer.variables
        found[f"{number}/count"] = count
        # Keras makes one average of each kind per weight, in the weights' order.
        seen = collections.Counter[str]()
        for average in averages:
            kind = average.name.rpartition("_")[2]
            found[f"{number}/{kind}/{weights[seen[kind]]}"] = average
            seen[kind] += 1
    return found
