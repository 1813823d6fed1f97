"""What a run keeps: checkpoints, the latest agent, and the best."""

import collections
import functools

from breakout.agent import Agent
from breakout.errors import InputError
from breakout.runtime import keras
from breakout.storage.agent_spec import Weights
from breakout.storage.checkpoint import Checkpoint, write_checkpoint
from breakout.training.best import Best
from breakout.training.build import Parts
from breakout.training.plan import Plan

LEARNED = "learned/"  # With averaging, the weights that the optimizer moves.


class Saver:
    def __init__(self, plan: Plan, agent: Agent, parts: Parts) -> None:
        self._settings, self._folder, self._state = plan.settings, plan.folder, plan.state
        self._agent, self._parts = agent, parts
        self._optimizer_variables = optimizer_variables(agent, parts.optimizers)
        self._learned = {
            LEARNED + name: variable
            for name, variable in zip(_trainable_names(agent), parts.learned, strict=True)
            if plan.settings.averaging
        }
        if plan.checkpoint:
            self._restore(plan.checkpoint.optimizer_state)
        self.best = Best(plan, agent)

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
            variables = self._optimizer_variables | self._learned
            state = {name: variable.numpy() for name, variable in variables.items()}
        spec, optimizer = self._agent.spec, self._settings.optimizer
        checkpoint = Checkpoint(self._state, spec, weights, optimizer, state)
        write_checkpoint(self._folder.checkpoints, checkpoint)
        return weights

    def save_start(self) -> None:
        self.save_checkpoint()  # No later launch may play these seeds again.
        self.best.keep_start(self._agent)

    def save(self, score: float | None) -> None:
        self._copy.set_weights(self.save_checkpoint())
        self._copy.save(self._folder.model, self._state.steps, score)
        self.best.offer_by_training_score(self._copy, score)

    def _restore(self, stored: Weights) -> None:
        names = {name for name in stored if not name.startswith(LEARNED)}
        if names != set(self._optimizer_variables):
            raise InputError(
                "The checkpoint was made with another loss or optimizer. "
                f"Undo the change to {self._folder.config} or to the code."
            )
        for name, variable in (self._optimizer_variables | self._learned).items():
            variable.assign(stored.get(name, variable))  # Averaging may have been off till now.
        self._parts.shared.updates = sum(int(each.iterations) for each in self._parts.optimizers)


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
