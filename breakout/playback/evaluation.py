"""Scoring an agent on whole games."""

import functools
import json
import operator
import statistics
from dataclasses import dataclass

import numpy as np

from breakout.agent import Agent
from breakout.games.batch import GameResult, Limits
from breakout.games.kinds import check_playable
from breakout.games.spec import Array, GameSpec
from breakout.playback.game import Game
from breakout.reports.scores import confidence_interval
from breakout.runtime import tf
from breakout.settings.rules import Rules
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
    confidence_interval: tuple[float, float] | None  # 95%, of the mean. None if the games repeat.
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

    spec, limits = rules.game_and_limits(agent.spec.game)
    team = Team(stall_seconds)
    check_playable(spec, stall_seconds)
    agent.traced()
    try:
        shares = [list(range(first, rules.episodes, THREADS)) for first in range(THREADS)]
        for job in [team.start("The evaluation", functools.partial(play, x)) for x in shares]:
            team.result(job)
    finally:
        team.stop()

    games = [results[number] for number in range(rules.episodes)]
    scores = [game.score for game in games]
    # Without sticky actions, an emulator has no chance in it but the choice of a start.
    few_games = rules.greedy and "sticky" in spec.kind.options and not spec.sticky
    repeats = few_games or len(set(scores)) == 1
    return Evaluation(
        scores=scores,
        lengths=[game.steps for game in games],
        mean=statistics.fmean(scores),
        confidence_interval=None if repeats else confidence_interval(scores),
        median=statistics.median(scores),
        max=max(scores),
        truncated=sum(game.truncated for game in games),
        protocol=_protocol(rules, spec, limits),
    )


def _join(*rows: Array) -> Array:
    return np.concatenate(rows)


def _protocol(rules: Rules, game: GameSpec, limits: Limits) -> str:
    arguments = f" {json.dumps(game.env_kwargs)}" if game.env_kwargs else ""
    sticky = f"sticky actions {game.sticky:g}; " if "sticky" in game.kind.options else ""
    idle = f" or {limits.idle_steps:,} with no reward and no lost life" if limits.idle_steps else ""
    return (
        f"{game.played_as or game.game}{arguments}, whole games, raw scores; "
        f"{'most likely' if rules.greedy else 'sampled'} actions; "
        f"{sticky}start: {game.kind.start_rule}; "
        f"cut off at {limits.max_steps:,} steps{idle}; seed {rules.seed}"
    )
