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


class Saver:
    def __init__(self, plan: Plan, agent: Agent, parts: Parts) -> None:
        self._settings, self._folder, self._state = plan.settings, plan.folder, plan.state
        self._agent, self._parts = agent, parts
        self._optimizer_variables = optimizer_variables(agent, parts.optimizers)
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
            averages = {name: v.numpy() for name, v in self._optimizer_variables.items()}
        spec, optimizer = self._agent.spec, self._settings.optimizer
        checkpoint = Checkpoint(self._state, spec, weights, optimizer, averages)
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
            kind = "other" if kind.isdigit() else kind  # Such as Nadam's, which is no weight's.
            found[f"{number}/{kind}/{weights[seen[kind]]}"] = average
            seen[kind] += 1
    return found
