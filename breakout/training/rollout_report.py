"""What a worker tells the trainer after each rollout."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from breakout.games.batch import GameResult
from breakout.reports.events import average_figures
from breakout.training.rollout import Batch, Rollout


class RolloutReport(NamedTuple):
    steps: int
    games: list[tuple[GameResult, float]]  # Each with its mean largest action probability.
    figures: dict[str, float]


class Reporter:
    """One worker's bookkeeping, kept out of the loop's way."""

    def __init__(self, games: int) -> None:
        self._confidence = np.zeros(games)  # Summed over each game so far.

    def describe(self, batch: Batch, staleness: int | None) -> dict[str, float]:
        figures = {"dropped_gradients": float(staleness is None)}
        if staleness is not None:
            figures["gradient_staleness"] = staleness
        if (variance := float(batch.returns.var())) > 1e-8:
            figures["explained_variance"] = 1 - float(batch.advantages.var()) / variance
        return figures

    def report(self, rollout: Rollout, figures: Iterable[Mapping[str, float]]) -> RolloutReport:
        games = []
        for transition in rollout.transitions:
            self._confidence += np.exp(transition.decision.log_policy.max(axis=1))
            for result in transition.step.results:
                games.append((result, float(self._confidence[result.slot]) / result.steps))
                self._confidence[result.slot] = 0
        steps = len(rollout.transitions) * len(self._confidence)
        return RolloutReport(steps, games, average_figures(figures))
