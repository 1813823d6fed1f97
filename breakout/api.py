"""What scripts, notebooks and the command line call.

This is the door: each function checks its input, and only then loads TensorFlow.
"""

import contextlib
import copy
import dataclasses
import importlib
import math
import os
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from breakout.errors import InputError, Interrupted
from breakout.games.kinds import with_user_game
from breakout.playback.rules import Rules
from breakout.reports.comparison import Comparison, compare_groups
from breakout.reports.console import Console, Silent, conclusion
from breakout.reports.events import Callback, Listener, Progress
from breakout.reports.groups import read_groups
from breakout.settings import Settings
from breakout.settings.functions import UserFunction, name_of
from breakout.settings.presets import IDLE_STEPS, MAX_GAME_STEPS
from breakout.settings.settings import check_names
from breakout.settings.values import Choice, Count, Number, Seeds
from breakout.storage.config_file import read_config
from breakout.storage.files import PathLike, local_path, output_path
from breakout.storage.loading import open_model
from breakout.storage.seeds_folder import holds_seeds
from breakout.threads import handling_signals, interruptibly
from breakout.training.cluster import ray_options
from breakout.training.plan import Plan, Request, new_settings
from breakout.training.runs import Runs
from breakout.training.setup import Setup
from breakout.training.user_code import UserCode

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from breakout.agent import Agent
    from breakout.playback.evaluation import Evaluation


@dataclasses.dataclass(frozen=True)
class TrainingResult:
    run_dir: Path
    model_path: Path
    best_path: Path
    progress: Progress


def train(
    settings: Settings | None = None,
    *,
    run_dir: PathLike | None = None,
    config: PathLike | None = None,
    seeds: Iterable[int] | str | None = None,
    callback: Callback | None = None,
    verbose: bool = True,
    watch: bool = False,
    ray: str | None = None,
    actors: int | None = None,
    max_staleness: int | None = None,
    **changes: Any,
) -> Any:
    """Train an agent in a new run folder.

    Args:
        settings: The run's settings. Or name a TOML file as `config`, or give neither.
        run_dir: Where the run goes. By default, a new dated folder under `runs/`.
        seeds: Train once for each of these, in folders of their own inside `run_dir`.
        callback: Called a few times a second with the `Progress`. Return False to save and stop.
        verbose: Whether to print progress.
        watch: Whether to show the current policy playing in a window.
        ray, actors, max_staleness: Train on a Ray cluster, "local" or at an address.
        **changes: Any field of `Settings`, such as `steps=1_000_000`, on top of the others.
            `game`, `network`, `loss` and `returns` may also be your own functions.

    Returns:
        A `TrainingResult`; or, with `seeds`, a list of them.

    Raises:
        InputError: A setting or file is wrong.
        RunError: The run failed, after saving what was sound.
        KeyboardInterrupt: Ctrl-C, SIGTERM or SIGHUP stopped the run, after saving it.
    """
    if settings is not None and config is not None:
        raise InputError("Give settings or config, not both.")
    if settings is not None and not isinstance(settings, Settings):
        raise InputError(f"settings must be a Settings, not {settings!r}. Name other arguments.")
    check_names(changes)
    # A `Settings` is the caller's own word, and so may name code. A file may not.
    chosen = vars(settings)["chosen"] if settings else {}
    code = UserCode(*(changes.get(name) or chosen.get(name) for name in UserCode._fields))
    base = chosen if config is None else _read_settings(config, changes.get("preset"))
    settings, notes = new_settings(
        base, changes | {k: name_of(changes.get(k)) for k in code._fields}
    )
    request = Request(code, ray_options(ray, actors, max_staleness, changes))
    runs = Runs(request, _launcher(callback, verbose, watch), notes)
    if seeds is None:
        return runs.start(settings, run_dir)
    if changes.get("seed") is not None:
        raise InputError("Give seed or seeds, not both.")
    return runs.start_seeds(settings, Seeds().parse("seeds", seeds), run_dir)


def resume(
    run_dir: PathLike,
    *,
    steps: int | None = None,
    minutes: float | None = None,
    threads: int | None = None,
    device: str | None = None,
    checkpoint_seconds: float | None = None,
    game: UserFunction | None = None,
    network: UserFunction | None = None,
    loss: UserFunction | None = None,
    returns: UserFunction | None = None,
    callback: Callback | None = None,
    verbose: bool = True,
    watch: bool = False,
    ray: str | None = None,
    actors: int | None = None,
    max_staleness: int | None = None,
) -> Any:
    """Continue a run from its newest whole checkpoint. See `train` for the arguments.

    `steps` and `minutes` are the run's totals. Giving either replaces the run's budget.
    A stored file never runs code, so give the run's own `game`, `loss` and `returns` again.
    A folder of seeds gives a list, with a result for each seed that was unfinished.
    """
    changes = {"steps": steps, "minutes": minutes, "threads": threads, "device": device}
    changes["checkpoint_seconds"] = checkpoint_seconds
    code = UserCode(game, network, loss, returns)
    request = Request(code, ray_options(ray, actors, max_staleness, changes))
    runs = Runs(request, _launcher(callback, verbose, watch), [])
    path = local_path(run_dir)
    return runs.resume_seeds(path, changes) if holds_seeds(path) else runs.resume(path, changes)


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
    idle_steps: int = IDLE_STEPS,
    game: UserFunction | None = None,
) -> "Evaluation":
    """Score an agent, or anything that `load_agent` opens, on whole games."""
    rules = Rules(episodes, seed, greedy, sticky, max_steps, idle_steps)
    player = _as_agent(agent, game)
    result: Evaluation = load("playback.evaluation").evaluate_under(player, rules)
    return result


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


def plot(
    *paths: PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    x: str = "steps",
    published: bool = False,
    frame_skip: int | None = None,
) -> "Figure":
    """Draw the learning curves of runs, any folders of them, and Stable-Baselines3's logs.

    `x` is "steps" or "time". `published` adds other systems' curves on Breakout.
    `frame_skip` units of another tool's logged length make one step.
    """
    from breakout.reports.plots import draw_groups, save_figure

    target = None if out is None else output_path(out, (".png", ".svg", ".pdf"))
    skip = None if frame_skip is None else Count(1).parse("frame_skip", frame_skip)
    figure = draw_groups(read_groups(paths, skip), Choice("steps", "time").parse("x", x), published)
    if target:
        save_figure(figure, target)
    return figure


def compare(
    *paths: PathLike | Iterable[PathLike],
    score: float | None = None,
    out: PathLike | None = None,
    frame_skip: int | None = None,
) -> Comparison:
    """A table with a row for each group of runs that `plot` would draw.

    `score` is the mark for the steps and minutes. It defaults to the game's usual one.
    `out` is a `.csv`, `.tex` or `.md` file for the table. `frame_skip` is as for `plot`.
    """
    from breakout.reports.tables import save_table

    target = None if out is None else output_path(out, (".csv", ".tex", ".md"))
    mark = None if score is None else Number(-math.inf).parse("score", score)
    skip = None if frame_skip is None else Count(1).parse("frame_skip", frame_skip)
    if not (groups := read_groups(paths, skip)):
        raise InputError("Name at least one run to compare.")
    table = compare_groups(groups, mark)
    if target:
        save_table(table.rows, table.notes, target)
    return table


def _read_settings(config: PathLike, preset: str | None) -> dict[str, Any]:
    given = read_config(config)
    check_names(given, f"{config}: ")
    if "preset" in given and preset not in (None, given["preset"]):
        raise InputError(
            f"These settings are for the {given['preset']} preset, and would override {preset}'s. "
            "Leave out the preset, or the settings file."
        )
    return given


def _launcher(
    callback: Callback | None, verbose: bool, watch: bool
) -> Callable[[Plan], TrainingResult]:
    if watch:
        if threading.current_thread() is not threading.main_thread():
            raise InputError("watch opens a window, so call it from the main thread.")
        load("playback.window").require_display("Leave out --watch, or try --eval-video.")

    def launch(plan: Plan) -> TrainingResult:
        console = Console("textbook" in plan.settings.variants) if verbose else Silent()
        with contextlib.closing(console):
            return _launch(plan, console, callback, watch)

    return launch


def _launch(
    plan: Plan, console: Listener, callback: Callback | None, watch: bool
) -> TrainingResult:
    for line in plan.warnings:
        console.on_warning(line)
    for line in plan.introduction():
        console.on_note(line)
    folder, trainer, driver = plan.folder, None, None
    try:
        with handling_signals(), contextlib.ExitStack() as cleanup:
            # The games open, and Ray starts, while TensorFlow loads.
            cleanup.callback((setup := Setup(plan)).close)
            if plan.ray:
                driver = load("training.cluster.driver").Driver(plan)
                cleanup.callback(driver.close)
            build = load("training.train").Trainer
            run = load("training.watch").run_watched if watch else build.run
            trainer = interruptibly(lambda: build(plan, setup, driver, console, callback))
            with handling_signals(trainer.interrupt):
                progress = run(trainer)
    except Interrupted as signal:
        saved = trainer and trainer.has_saved
        outcome = ". The run is saved." if saved else " during start-up, before any new step."
        console.on_note(f"Stopped by {signal}{outcome}")
        signal.run_dir = folder.path
        raise
    console.on_note(conclusion(progress))
    return TrainingResult(folder.path, folder.model, folder.best, progress)


def load(module: str) -> Any:
    """Import off the main thread, since Ctrl-C in TensorFlow's import would leave it broken."""
    return interruptibly(lambda: importlib.import_module(f"breakout.{module}"))


def _as_agent(agent: "Agent | PathLike | None", game: UserFunction | None) -> "Agent":
    if agent is None or isinstance(agent, str | os.PathLike):
        return load_agent(agent, game=game)
    agent = copy.copy(agent)  # The caller's keeps its own game.
    agent.spec = dataclasses.replace(agent.spec, game=with_user_game(agent.spec.game, game))
    return agent
