"""Scoring an agent on whole games."""

import functools
import operator
import statistics
from dataclasses import dataclass

import numpy as np

from breakout.agent import Agent
from breakout.games.batch import GameResult
from breakout.games.kinds import with_sticky
from breakout.games.spec import Array, GameSpec
from breakout.playback.game import Game
from breakout.playback.rules import Rules
from breakout.reports.scores import confidence_interval
from breakout.runtime import tf
from breakout.threads import STALL_SECONDS, Team

# Fixed, since a batch's make-up sways the last digit of its answers: a seed then gives the same
# games on any number of CPUs.
THREADS = 4
GAMES_PER_THREAD = 8


@dataclass(frozen=True)
class Evaluation:
    scores: list[float]  # Raw, for whole games, in the order that they began.
    lengths: list[int]
    mean: float
    confidence_interval: tuple[float, float] | None  # 95%, of the mean. None for one game.
    median: float
    max: float
    truncated: int  # Games cut off, by either limit. They count, with the score that they had.
    protocol: str


def evaluate_under(agent: Agent, rules: Rules, stall_seconds: float = STALL_SECONDS) -> Evaluation:
    results: dict[int, GameResult] = {}

    def play(numbers: list[int]) -> None:
        # Every game that begins is played to its end. Taking the first N to end would favour
        # short games.
        playing: dict[Game, int] = {}
        while numbers or playing:
            while numbers and len(playing) < GAMES_PER_THREAD:
                game = Game(agent, rules, numbers[0])
                playing[game] = numbers.pop(0)
            outputs = agent.outputs(tf.nest.map_structure(_join, *(x.states() for x in playing)))
            for row, game in enumerate(list(playing)):
                own = tf.nest.map_structure(operator.itemgetter(slice(row, row + 1)), outputs)
                for result in game.step(own).results:
                    results[playing.pop(game)] = result

    protocol, team = (
        _protocol(rules, with_sticky(agent.spec.game, rules.sticky)),
        Team(stall_seconds),
    )
    agent.traced()
    try:
        shares = [list(range(first, rules.episodes, THREADS)) for first in range(THREADS)]
        for job in [team.start("The evaluation", functools.partial(play, x)) for x in shares]:
            team.result(job)
    finally:
        team.stop()

    games = [results[number] for number in range(rules.episodes)]
    scores = [game.score for game in games]
    return Evaluation(
        scores=scores,
        lengths=[game.steps for game in games],
        mean=statistics.fmean(scores),
        confidence_interval=confidence_interval(scores),
        median=statistics.median(scores),
        max=max(scores),
        truncated=sum(game.truncated for game in games),
        protocol=protocol,
    )


def _join(*rows: Array) -> Array:
    return np.concatenate(rows)


def _protocol(rules: Rules, game: GameSpec) -> str:
    sticky = f"sticky actions {game.sticky:g}; " if "sticky" in game.kind.options else ""
    idle = f" or {rules.idle_steps:,} with no reward and no lost life" if rules.idle_steps else ""
    return (
        f"{game.game}, whole games, raw scores; "
        f"{'most likely' if rules.greedy else 'sampled'} actions; "
        f"{sticky}start: {game.kind.start_rule}; "
        f"cut off at {rules.max_steps:,} steps{idle}; seed {rules.seed}"
    )
