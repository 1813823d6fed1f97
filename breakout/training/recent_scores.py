"""The mean score of the last 100 games, kept fair after a start.

All games begin together then, and the first to end are the shortest. So for a while games count
in rounds: the first game of every slot, once all those have ended, then the second, and so on.
"""

import collections
import statistics

from breakout.games.batch import GameResult
from breakout.reports.events import WINDOW
from breakout.storage.checkpoint import RunState

MAX_GAMES_PER_SLOT = 50  # Then the rounds end, since a slot's worker may have been lost.


class RecentScores:
    def __init__(self, state: RunState, games_per_worker: int) -> None:
        self._state, self._games_per_worker = state, games_per_worker
        self._waiting: dict[int, list[collections.deque[GameResult]]] = {}  # By worker and slot.
        self._latest: collections.deque[GameResult] = collections.deque(maxlen=WINDOW)
        self._games, self._first_round_at = 0, 0

    @property
    def mean_score(self) -> float | None:
        return statistics.fmean(self._state.recent_scores) if self._state.recent_scores else None

    @property
    def mean_length(self) -> float | None:
        return statistics.fmean(self._state.recent_lengths) if self._state.recent_lengths else None

    def expect(self, worker: int) -> None:
        if worker not in self._waiting:
            self._waiting[worker] = [collections.deque() for _ in range(self._games_per_worker)]

    def add(self, worker: int, game: GameResult) -> None:
        self._games += 1
        self._latest.append(game)
        slots = len(self._waiting) * self._games_per_worker
        # The last 100 games are a fair sample once they all ended after the first round did.
        mixed = self._first_round_at and self._games >= self._first_round_at + WINDOW
        if mixed or self._games > WINDOW + MAX_GAMES_PER_SLOT * slots:
            self._state.recent_scores, self._state.recent_lengths = [], []
            self._count(list(self._latest))
            return
        self._waiting[worker][game.slot].append(game)
        groups = list(self._waiting.values())
        if not self._first_round_at and all(map(all, groups)):
            self._first_round_at = self._games
        if self._games_per_worker == 1:  # Such workers keep pace, and so make one group.
            groups = [[slot for (slot,) in groups]]
        for group in groups:
            while self._first_round_at and all(group):
                self._count([slot.popleft() for slot in group])

    def _count(self, games: list[GameResult]) -> None:
        state = self._state
        state.recent_scores = [*state.recent_scores, *(game.score for game in games)][-WINDOW:]
        state.recent_lengths = [*state.recent_lengths, *(game.steps for game in games)][-WINDOW:]
