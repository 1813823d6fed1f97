"""Scoring an agent on whole games."""

import statistics
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from breakout.agent import Agent
from breakout.games.batch import GameResult
from breakout.machine import usable_cpus
from breakout.playback.game import Game
from breakout.playback.rules import Rules
from breakout.reports.comparison import confidence_interval

GAMES_AT_ONCE = 16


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


def evaluate_under(
    agent: Agent, rules: Rules, before_step: Callable[[], None] = lambda: None
) -> Evaluation:
    # Every game that begins is played to its end. Taking the first N to end would favour
    # short games.
    results: dict[int, GameResult] = {}
    playing: dict[Game, int] = {}
    with ThreadPoolExecutor(usable_cpus()) as threads:
        while len(results) < rules.episodes:
            before_step()
            begun = len(results) + len(playing)
            if len(playing) < GAMES_AT_ONCE and begun < rules.episodes:
                playing[Game(agent, rules, begun)] = begun
                continue
            decision = agent.decide(
                np.concatenate([game.batch.frames for game in playing]),
                np.concatenate([game.memory for game in playing]),
            )
            steps = list(threads.map(Game.step, playing, decision.log_policy, decision.state))
            for game, step in zip(list(playing), steps, strict=True):
                if step.results:
                    results[playing.pop(game)] = step.results[0]
                    protocol = _protocol(rules, game)

    games = [results[number] for number in sorted(results)]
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


def _protocol(rules: Rules, game: Game) -> str:
    sticky = "" if game.spec.pipeline == "gymnasium" else f"sticky actions {game.spec.sticky:g}; "
    idle = f" or {rules.idle_steps:,} with no reward and no lost life" if rules.idle_steps else ""
    return (
        f"{game.spec.game}, whole games, raw scores; "
        f"{'most likely' if rules.greedy else 'sampled'} actions; "
        f"{sticky}start: {game.batch.pipeline.start_rule}; "
        f"cut off at {rules.max_steps:,} steps{idle}; seed {rules.seed}"
    )
