"""Replaces the worker's one game by many, since a batch costs far less per step.

Their episodes end at different steps, so a rollout plays on through those ends.
"""

import numpy as np

from breakout.a3c.worker import Transition, Worker
from breakout.games.batch import Step
from breakout.games.spec import Array


class ManyGamesWorker(Worker):
    def stops_at(self, step: Step) -> bool:
        return False

    def values(self, transitions: list[Transition]) -> tuple[Array, Array]:
        """The values from acting. Asking again would double the cost of acting."""
        values = np.stack([transition.outputs.values for transition in transitions])
        next_values = np.roll(values, -1, axis=0)
        for t, (_, _, step) in enumerate(transitions):
            # Nobody acted in the last states, or where a truncated game stood.
            if t == len(transitions) - 1:
                next_values[t] = self.shared.decide(step.next_states).values
            elif step.truncated.any():
                at_cutoff = self.shared.decide(step.next_states).values
                next_values[t] = np.where(step.truncated, at_cutoff, next_values[t])
        return values, next_values
