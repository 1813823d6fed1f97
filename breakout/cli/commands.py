"""Commands to calls. Each imports what it needs, so that `--help` and mistakes answer at once."""

import dataclasses
import glob
import json
import os
import statistics
import sys
import warnings
from typing import TYPE_CHECKING, Any

import click

import breakout
from breakout.cli import options
from breakout.cli.hints import hint
from breakout.cli.next_steps import program, quote, say_next_steps, saying_how_to_resume
from breakout.errors import InputError, UnnamedCodeError, did_you_mean
from breakout.machine import require_packages
from breakout.reports.scores import beside_yardsticks, format_interval, format_score
from breakout.settings.rules import Rules
from breakout.settings.settings import ONE_SWEEP
from breakout.storage.files import explaining_disk_errors, local_path, output_path
from breakout.threads import STALL_SECONDS

if TYPE_CHECKING:
    from breakout.games.batch import GameResult


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(breakout.__version__, prog_name="breakout-a3c")
def cli() -> None:
    """A3C for Atari Breakout. With no command, trains: see `train --help` for its flags.

    MODEL is a .keras file, a run folder or a textbook .h5 file. Left out, it is the shipped agent.
    """


def dispatch(arguments: list[str]) -> int:
    first = arguments[0] if arguments else "-"
    if first.startswith("-") and first not in ("-h", "--help", "--version"):
        arguments = ["train", *arguments]
    elif not first.startswith("-") and first not in cli.commands:
        raise InputError(f"Unknown command {first!r}.{did_you_mean(first, cli.commands)}")
    try:
        if not {"doctor", "-h", "--help", "--version"} & set(arguments):
            require_packages()
        with cli.make_context(program(), list(arguments)) as context:
            status = cli.invoke(context) or 0
        if arguments[0] not in ("train", "resume"):  # Their result is the run, which is saved.
            with explaining_disk_errors("the result"):
                print(end="", flush=True)
        return status
    except UnnamedCodeError as error:
        words = " ".join(map(quote, [*arguments, f"--{error.argument}", error.value]))
        raise InputError(f"{error.cause} To allow it, run: {program()} {words}") from error
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.NoSuchOption as error:
        known = error.ctx.command.params if error.ctx else []
        flags = [flag for option in known for flag in (*option.opts, *option.secondary_opts)]
        unknown = error.option_name
        raise InputError(f"Unknown flag {unknown}.{hint(unknown, flags)} See --help.") from error
    except click.ClickException as error:
        raise InputError(f"{error.format_message()} See --help.") from error


@cli.command(cls=options.GroupedHelp)
@options.most_used_settings
@click.option("--run-dir", metavar="DIR", help="Default: a new dated folder under runs/.")
@options.watch_option
@click.option("--config", metavar="FILE.toml", help="Read settings from a file. Flags win.")
@click.option("--seeds", metavar="0,1,2", help="Train once for each, inside the run folder.")
@click.option(
    "--sweep",
    metavar="NAME=1,2,3",
    multiple=True,
    help="Train the seeds for each value of a setting.",
)
@options.jobs_option
@options.other_settings
@options.ray_options
def train(sweep: tuple[str, ...], **arguments: Any) -> None:
    """Train an agent. Settings with no default here take the preset's."""
    if len(sweep) > 1:
        raise InputError(ONE_SWEEP)
    from breakout.api import training

    with saying_how_to_resume():
        say_next_steps(training.train(sweep=sweep[0] if sweep else None, **arguments))


@cli.command()
@click.argument("run_dir")
@options.settings_options(
    "steps", "minutes", "threads", "device", "checkpoint_seconds", "stall_seconds"
)
@options.game_option
@options.settings_options("loss", "returns", "network")
@options.jobs_option
@options.watch_option
@options.ray_options
def resume(**arguments: Any) -> None:
    """Continue a run, a folder of seeds or a sweep. --steps and --minutes are totals."""
    from breakout.api import training

    with saying_how_to_resume():
        say_next_steps(training.resume(**arguments))


@cli.command("eval")
@click.argument("model", required=False)
@options.rules_options(episodes=30, idle_steps="0")
@options.anti_aliasing_option
@options.game_option
@click.option(
    "--stall-seconds",
    metavar="X",
    default=str(STALL_SECONDS),
    help="Give up on a game silent this long.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
def evaluate(model: str | None, as_json: bool, **arguments: Any) -> None:
    """Score an agent on whole games. MODEL may also be a folder of seeds, or a sweep."""
    from breakout.storage.run_folder import sound_runs_in
    from breakout.storage.sweep_folder import runs_in

    answer = breakout.evaluate(model, verbose=True, **arguments)
    folders = sound_runs_in(local_path(model)) if model else []
    for run in runs_in(local_path(model)) if model else []:
        if run not in folders:
            print(f"warning: {run} has failed, and is left out.", file=sys.stderr)
    runs = dict(zip(folders, answer, strict=True)) if folders else {}
    if as_json:
        each = [_as_json(result) | {"run": str(run)} for run, result in runs.items()]
        print(json.dumps({"format_version": 1, "runs": each} if runs else _as_json(answer)))
        return
    for result in runs.values() or [answer]:
        interval = result.confidence_interval
        spread = f" (95% confidence: {format_interval(*interval)})" if interval else ""
        print(f"Model: {result.model}\nProtocol: {result.protocol}")
        print(f"Games: {len(result.scores)}, of which {result.truncated} truncated (cut off)")
        mean = format_score(result.mean)
        print(f"Mean {mean}{spread}, median {result.median:g}, max {result.max:g}")
        if sentence := beside_yardsticks(result.mean, result.random_score, result.mark):
            print(sentence)
    for folder in dict.fromkeys(run.parent for run in runs):
        means = [result.mean for run, result in runs.items() if run.parent == folder]
        median = format_score(statistics.median(means))
        print(f"{folder}: {', '.join(map(format_score, means))} by seed, median {median}")


@cli.command()
@click.argument("model", required=False)
@options.rules_options(episodes=1, idle_steps="3000 on Breakout, and otherwise 0")
@options.anti_aliasing_option
@options.game_option
@click.option("--video", metavar="FILE", help="Write an .mp4 or .gif, and open no window.")
@click.option("--plain", is_flag=True, help="Show the game alone.")
@click.option("--saliency", is_flag=True, help="Overlay what the policy attends to.")
def play(
    model: str | None,
    anti_aliasing: bool | None,
    game: str | None,
    video: str | None,
    plain: bool,
    saliency: bool,
    **rules: Any,
) -> None:
    """Watch an agent play, in a window or a video."""
    from breakout.api.playing import checked, loaded
    from breakout.playback import window
    from breakout.playback.video import SUFFIXES, write_video

    def announce(end: "GameResult") -> None:
        print(f"Score {end.score:g} in {end.steps:,} steps{' (truncated)' * end.truncated}")

    checked_rules = Rules(**rules)
    # A wrong model matters more than a missing display.
    file = checked(model, checked_rules, game, anti_aliasing)
    if video is None:
        window.require_display("Use --video game.mp4 to record instead.")
    else:
        output_path(video, SUFFIXES)
    print(f"Model: {(agent := loaded(file)).source}")
    from breakout.playback.player import pictures

    games = pictures(agent, checked_rules, plain=plain, saliency=saliency, on_game=announce)
    if video is None:
        print(window.KEYS)
        window.Window(agent.spec.steps_per_second).show(games)
    else:
        print(f"Wrote {write_video(games, video, agent.spec.steps_per_second)}")


@cli.command()
@click.argument("file")
@click.option("--like", metavar="MODEL", help="For a .keras file: the agent that it came from.")
@click.option("--out", metavar="FILE.keras", required=True, help="The file to write.")
@options.anti_aliasing_option
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
def convert(file: str, like: str | None, out: str, anti_aliasing: bool | None, force: bool) -> None:
    """Turn the textbook's .h5 weights, or a file that plain Keras saved, into an agent."""
    target = output_path(out, (".keras",))
    if target.exists() and not force:
        raise InputError(f"{target} exists. Choose another name, or add --force.")
    (agent := breakout.load_agent(file, anti_aliasing=anti_aliasing, like=like)).save(target)
    print(f"Model: {agent.source}\nWrote {target}")


@cli.command()
@click.argument("paths", metavar="PATH...", nargs=-1)
@click.option("--out", metavar="FILE.png", help="Or .svg, .pdf. Default: a new curves.png.")
@click.option("--x", type=click.Choice(["steps", "time"]), default="steps", help="The x axis.")
@click.option("--published", is_flag=True, help="Add other systems' curves on Breakout.")
@click.option("--frame-skip", metavar="N", help="N of another tool's logged length make a step.")
def plot(paths: tuple[str, ...], out: str | None, **arguments: Any) -> None:
    """Plot learning curves: of runs, any folders of them, or Stable-Baselines3's logs."""
    if out is None:  # Only a file that the user names is ever replaced.
        out, number = "curves.png", 1
        while os.path.lexists(out):
            number += 1
            out = f"curves-{number}.png"
    with warnings.catch_warnings(record=True) as caught:
        breakout.plot(_expanded(paths), out=out, **arguments)
    for warning in caught:
        print(f"warning: {warning.message}", file=sys.stderr)
    print(f"Wrote {out}")


@cli.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--score", metavar="X", help="Count steps and minutes to this. Default: by the game.")
@click.option("--out", metavar="FILE.csv", help="Write the table here too. Or .tex, .md.")
@click.option("--frame-skip", metavar="N", help="N of another tool's logged length make a step.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
def compare(paths: tuple[str, ...], as_json: bool, **arguments: Any) -> None:
    """Compare what `plot` would draw: settings, final scores, and time to a score."""
    table = breakout.compare(_expanded(paths), **arguments)
    # A setting may be a TOML date.
    print(json.dumps(_as_json(table), default=str) if as_json else table)


@cli.command()
def doctor() -> int:
    """Check the installation and this machine."""
    from breakout.cli.doctor import examine

    return 0 if examine() else 1


def _expanded(paths: tuple[str, ...]) -> list[str]:
    """Windows's shells leave runs/* to the program."""
    matches = {path: [] if os.path.lexists(path) else sorted(glob.glob(path)) for path in paths}
    return [each for path in paths for each in matches[path] or [path]]


def _as_json(result: Any) -> dict[str, Any]:
    return {"format_version": 1} | dataclasses.asdict(result)
