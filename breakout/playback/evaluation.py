"""Scoring an agent on whole games."""

import functools
import json
import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from breakout.agent import Agent
from breakout.games.batch import GameResult, Limits, SingleGames
from breakout.games.spec import Array, GameSpec, numbered_game
from breakout.reports.scores import RANDOM_SCORE, confidence_interval, usual_mark
from breakout.settings.presets import MAX_GAME_STEPS
from breakout.settings.rules import Rules
from breakout.threads import STALL_SECONDS, Team, sign_of_life

# Fixed, since a batch's make-up sways the last digit of its answers: a seed then gives the same
# games on any number of CPUs.
THREADS = 2
MAX_GAMES = 5000  # That `Rules.min_steps` can ask for.
OnGames = Callable[[int, int], None]  # Told how many games have ended, and of how many.


@dataclass(frozen=True)
class Evaluation:
    scores: list[float]  # Raw, for whole games, in the order that they began.
    lengths: list[int]
    mean: float
    confidence_interval: tuple[float, float] | None  # 95%, of the mean. None if the games repeat.
    median: float
    max: float
    truncated: int  # Games cut off, by any limit. They count, with the score that they had.
    protocol: str
    model: str = ""  # The agent's file, and what had to be guessed about it.
    random_score: float | None = None
    mark: float | None = None


def evaluate_under(
    agent: Agent,
    rules: Rules,
    stall_seconds: float = STALL_SECONDS,
    on_games: OnGames = lambda ended, total: None,
) -> Evaluation:
    spec, limits = rules.game_and_limits(agent.spec.game)
    games, time_limit = _play(agent.traced(), spec, limits, rules, stall_seconds, on_games)
    scores = [game.score for game in games]
    # Without sticky actions, an emulator has no chance in it but the choice of a start.
    few_games = rules.greedy and "sticky" in spec.kind.options and not spec.sticky
    repeats = few_games or len(set(scores)) == 1
    applied = limits._replace(max_steps=min(limits.max_steps, time_limit or limits.max_steps))
    return Evaluation(
        scores=scores,
        lengths=[game.steps for game in games],
        mean=statistics.fmean(scores),
        confidence_interval=None if repeats else confidence_interval(scores),
        median=statistics.median(scores),
        max=max(scores),
        truncated=sum(game.truncated for game in games),
        protocol=_protocol(rules, spec, applied),
        model=agent.source,
    )


def yardsticks(
    game: GameSpec, rules: Rules, stall_seconds: float
) -> tuple[float | None, float | None]:
    """What random play scores under these rules, and the task's own mark, where they are known."""
    spec, limits = rules.game_and_limits(game)
    mark = usual_mark((spec.played_as or spec.game).rpartition(":")[2])
    if "sticky" in spec.kind.options:  # An emulator's games would take too long.
        is_published = spec.game == "breakout" and limits.max_steps >= MAX_GAME_STEPS
        return RANDOM_SCORE if is_published else None, mark
    few = replace(rules, episodes=3, min_steps=3000)
    games, _ = _play(None, spec, limits, few, stall_seconds, lambda ended, total: None)
    return statistics.fmean(game.score for game in games), mark


def _play(
    agent: Agent | None,
    spec: GameSpec,
    limits: Limits,
    rules: Rules,
    stall_seconds: float,
    on_games: OnGames,
) -> tuple[list[GameResult], int | None]:
    """Also returns the game's own time limit.

    Every game that begins is played to its end. Taking the first to end would favour short ones.
    """
    results: dict[int, GameResult] = {}
    batches = [SingleGames(spec, limits) for _ in range(1 if spec.kind.holds_the_gil else THREADS)]
    team, total = Team(stall_seconds), rules.episodes
    try:
        for _ in ("the games asked for", "those that fill min_steps"):
            numbers = range(len(results), total)
            for index, batch in enumerate(batches):
                own = numbers[index :: len(batches)]
                team.start(
                    "The evaluation",
                    functools.partial(_play_each, agent, batch, own, rules, results),
                )
            while not team.wait(0.1):
                sign_of_life()
                team.check()
                on_games(len(results), total)
            team.check()
            length = statistics.fmean(game.steps for game in results.values())
            total = max(total, min(math.ceil(rules.min_steps / length), MAX_GAMES))
    finally:
        team.stop()
    return [game for _, game in sorted(results.items())], batches[0].time_limit


def _play_each(
    agent: Agent | None,
    games: SingleGames,
    numbers: Sequence[int],
    rules: Rules,
    results: dict[int, GameResult],
) -> None:
    """As many side by side as the game allows. With no agent, the actions are random."""
    width = 1 if games.spec.one_copy else games.spec.kind.max_separate
    for first in range(0, len(numbers), width):
        playing = list(numbers[first : first + width])
        dealt = [numbered_game(rules.seed, number, rules.picks_best) for number in playing]
        games.deal(np.array([seed for seed, _ in dealt]))
        randoms: Any = _Generators(random for _, random in dealt)
        memory = {}
        if agent:
            agent.spec.check_fits(games)
            memory = agent.blank_memory(len(playing))
        while playing:
            if agent:
                policy = (outputs := agent.outputs(games.states() | memory)).policy
                step = games.step(
                    np.asarray(policy.mode() if rules.greedy else policy.sample(randoms))
                )
                memory = agent.remember(outputs, step.actions, step.rewards)
            else:
                masks = games.states().get("action_mask")
                step = games.step(games.actions.at_random(len(playing), randoms[0], masks))
            for result in reversed(step.results):
                results[playing.pop(result.slot)] = result
                del randoms[result.slot]
            memory = {name: rows[~step.restarted] for name, rows in memory.items()}


class _Generators(list[np.random.Generator]):
    """Draws each row from its own game's generator, so that no game depends on those beside it."""

    def gumbel(self, size: tuple[int, ...]) -> Array:
        return np.array([random.gumbel(size=size[1:]) for random in self])

    def normal(self, means: Array, deviations: Array) -> Array:
        noise = np.array([random.standard_normal(means.shape[1:]) for random in self])
        return np.asarray(means + deviations * noise)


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
