"""Scoring an agent on whole games."""

import statistics
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass

import numpy as np

from breakout.agent import Agent
from breakout.games.batch import GameResult
from breakout.playback.game import Game
from breakout.playback.rules import Rules
from breakout.reports.scores import confidence_interval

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


def evaluate_under(
    agent: Agent, rules: Rules, before_step: Callable[[], None] = lambda: None
) -> Evaluation:
    stop, results, protocols = threading.Event(), dict[int, GameResult](), set[str]()

    def play(numbers: list[int]) -> None:
        # Every game that begins is played to its end. Taking the first N to end would favour
        # short games.
        playing: dict[Game, int] = {}
        while (numbers or playing) and not stop.is_set():
            before_step()
            if numbers and len(playing) < GAMES_PER_THREAD:
                game = Game(agent, rules, numbers[0])
                playing[game] = numbers.pop(0)
                protocols.add(_protocol(rules, game))
                continue
            decision = agent.decide(
                np.concatenate([game.batch.frames for game in playing]),
                np.concatenate([game.memory for game in playing]),
            )
            for game, *row in zip(list(playing), decision.log_policy, decision.state, strict=True):
                for result in game.step(*row).results:
                    results[playing.pop(game)] = result

    agent.traced()
    with ThreadPoolExecutor(THREADS) as threads:
        try:
            shares = [list(range(first, rules.episodes, THREADS)) for first in range(THREADS)]
            jobs = {threads.submit(play, numbers) for numbers in shares}
            while jobs:  # In short spells, since on Windows a signal does not end a long wait.
                ended, jobs = wait(jobs, 0.1)
                for job in ended:
                    job.result()
        finally:
            stop.set()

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
        protocol=protocols.pop(),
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
