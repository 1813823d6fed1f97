"""Opening an agent, scoring it and recording it."""

import copy
import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from breakout.errors import InputError
from breakout.games.kinds import check_playable, with_user_game
from breakout.reports.console import counting_games
from breakout.settings.presets import MAX_GAME_STEPS
from breakout.settings.rules import Rules
from breakout.settings.values import Number, UserFunction, setting_for
from breakout.storage.agent_spec import AgentSpec
from breakout.storage.files import PathLike, local_path, output_path
from breakout.storage.loading import ModelFile, open_model
from breakout.storage.run_folder import sound_runs_in
from breakout.threads import STALL_SECONDS, Team, interruptibly

if TYPE_CHECKING:
    from breakout.agent import Agent


def load_agent(
    model: PathLike | None = None,
    *,
    anti_aliasing: bool | None = None,
    like: PathLike | None = None,
    game: UserFunction | None = None,
) -> "Agent":
    """Open a `.keras` file, a run folder, a textbook `.h5` file or, by default, the shipped agent.

    `anti_aliasing` overrides the way that a textbook agent's frames are resized. For a file that
    plain Keras saved, `like` names the agent that it came from. `game` is as for `resume`.
    """
    file = open_model(model, anti_aliasing, like)
    setting_for(game)  # Refuses what is neither an id nor a function.
    spec = dataclasses.replace(file.spec, game=with_user_game(file.spec.game, game))
    return loaded(dataclasses.replace(file, spec=spec))


def evaluate(
    agent: "Agent | PathLike | None" = None,
    *,
    episodes: int = 30,
    seed: int = 0,
    greedy: bool = False,
    sticky: float | None = None,
    max_steps: int = MAX_GAME_STEPS,
    idle_steps: int | None = 0,
    env_kwargs: dict[str, Any] | None = None,
    stall_seconds: float = STALL_SECONDS,
    game: UserFunction | None = None,
    anti_aliasing: bool | None = None,
    verbose: bool = False,
) -> Any:
    """Score an agent, or anything that `load_agent` opens, on whole games.

    Returns an `Evaluation`; or, for a folder of seeds or a sweep, a list with one for each run
    that has not failed.
    With `verbose`, a bar counts the games.
    """
    rules = Rules(episodes, seed, greedy, sticky, max_steps, idle_steps or 0, env_kwargs)
    patience = Number(1).parse("stall_seconds", stall_seconds)
    runs = sound_runs_in(local_path(agent)) if isinstance(agent, str | os.PathLike) else []
    named: Sequence[Agent | PathLike | None] = runs or [agent]
    agents = [checked(each, rules, game, anti_aliasing, patience) for each in named]

    results = []
    for number, player in enumerate(map(loaded, agents), 1):
        from breakout.playback.evaluation import evaluate_under, yardsticks

        with counting_games(f"run {number} of {len(runs)}: " * bool(runs), verbose) as on_games:
            result = evaluate_under(player, rules, patience, on_games)
        random_score, mark = yardsticks(player.spec.game, rules, patience)
        results.append(dataclasses.replace(result, random_score=random_score, mark=mark))
    return results if runs else results[0]


def record(
    agent: "Agent | PathLike | None",
    path: PathLike,
    *,
    episodes: int = 1,
    plain: bool = False,
    saliency: bool = False,
    game: UserFunction | None = None,
    anti_aliasing: bool | None = None,
    stall_seconds: float | None = None,
    **protocol: Any,
) -> Path:
    """Write an `.mp4` or `.gif` of an agent playing. Takes `evaluate`'s arguments too."""
    from breakout.playback.video import SUFFIXES, write_video

    rules = Rules(episodes, **protocol)
    target = output_path(path, SUFFIXES)
    given = STALL_SECONDS if stall_seconds is None else stall_seconds
    patience = Number(1).parse("stall_seconds", given)
    player = loaded(checked(agent, rules, game, anti_aliasing, patience))
    from breakout.playback.player import pictures

    def write() -> Path:
        games = pictures(player, rules, plain=plain, saliency=saliency)
        return write_video(games, target, player.spec.steps_per_second)

    # Only another thread can be given up on, but some games draw on the main one alone.
    return write() if stall_seconds is None else Team(patience).run("The recording", write)


def checked(
    agent: "Agent | PathLike | None",
    rules: Rules,
    game: UserFunction | None,
    anti_aliasing: bool | None,
    stall_seconds: float = STALL_SECONDS,
) -> "Agent | ModelFile":
    """The agent or its file, once its game has been tried. That needs no TensorFlow."""

    def with_game(spec: AgentSpec) -> AgentSpec:
        setting_for(game)  # Refuses what is neither an id nor a function.
        own = with_user_game(spec.game, game)
        if check_playable(rules.game_and_limits(own)[0], stall_seconds):
            own = dataclasses.replace(own, one_copy=True)
        return dataclasses.replace(spec, game=own)

    if agent is None or isinstance(agent, str | os.PathLike):
        file = open_model(agent, anti_aliasing)
        return dataclasses.replace(file, spec=with_game(file.spec))
    if anti_aliasing is not None:
        raise InputError("Give anti_aliasing to load_agent, and not with an agent that is open.")
    agent = copy.copy(agent)  # The caller's keeps its own game.
    agent.spec = with_game(agent.spec)
    return agent


def loaded(agent: "Agent | ModelFile") -> "Agent":
    def load_file(file: ModelFile) -> "Agent":
        from breakout.agent import load

        return load(file).traced()

    return interruptibly(load_file, agent) if isinstance(agent, ModelFile) else agent
