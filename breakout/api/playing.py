"""Opening an agent, scoring it and recording it."""

import copy
import dataclasses
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from breakout.api import load
from breakout.games.kinds import with_user_game
from breakout.settings.functions import UserFunction, setting_for
from breakout.settings.presets import MAX_GAME_STEPS
from breakout.settings.rules import Rules
from breakout.settings.values import Number
from breakout.storage.files import PathLike, local_path, output_path
from breakout.storage.loading import open_model
from breakout.storage.seeds_folder import runs_in
from breakout.threads import STALL_SECONDS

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
    return _as_agent(load("agent").load(file).traced(), game)


def evaluate(
    agent: "Agent | PathLike | None" = None,
    *,
    episodes: int = 30,
    seed: int = 0,
    greedy: bool = False,
    sticky: float | None = None,
    max_steps: int = MAX_GAME_STEPS,
    idle_steps: int | None = None,
    env_kwargs: dict[str, Any] | None = None,
    stall_seconds: float = STALL_SECONDS,
    game: UserFunction | None = None,
) -> Any:
    """Score an agent, or anything that `load_agent` opens, on whole games.

    Returns an `Evaluation`; or, for a folder of seeds or a sweep, a list with one for each run.
    """
    rules = Rules(episodes, seed, greedy, sticky, max_steps, idle_steps, env_kwargs)
    stall_seconds = Number(1).parse("stall_seconds", stall_seconds)

    def score(one: "Agent | PathLike | None") -> Any:
        player = _as_agent(one, game)
        return load("playback.evaluation").evaluate_under(player, rules, stall_seconds)

    runs = runs_in(local_path(agent)) if isinstance(agent, str | os.PathLike) else []
    return [score(run) for run in runs] if runs else score(agent)


def record(
    agent: "Agent | PathLike | None",
    path: PathLike,
    *,
    episodes: int = 1,
    plain: bool = False,
    saliency: bool = False,
    game: UserFunction | None = None,
    **protocol: Any,
) -> Path:
    """Write an `.mp4` or `.gif` of an agent playing. Takes `evaluate`'s arguments too."""
    from breakout.playback.video import SUFFIXES, write_video

    rules = Rules(episodes, **protocol)
    target = output_path(path, SUFFIXES)
    player = _as_agent(agent, game)
    from breakout.playback.player import pictures

    games = pictures(player, rules, plain=plain, saliency=saliency)
    return write_video(games, target, player.spec.steps_per_second)


def _as_agent(agent: "Agent | PathLike | None", game: UserFunction | None) -> "Agent":
    if agent is None or isinstance(agent, str | os.PathLike):
        return load_agent(agent, game=game)
    setting_for(game)  # Refuses what is neither an id nor a function.
    agent = copy.copy(agent)  # The caller's keeps its own game.
    agent.spec = dataclasses.replace(agent.spec, game=with_user_game(agent.spec.game, game))
    return agent
