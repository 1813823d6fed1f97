"""Flags. Values stay text here: `Settings` and `Rules` read them, as they do for Python."""

import dataclasses
from collections.abc import Callable
from typing import Any

import click

from breakout.settings import IDLE_STEPS, MAX_GAME_STEPS, Settings
from breakout.values import Range, Switch

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def together(*options: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def settings_options(*names: str) -> Decorator:
    """A flag for each named field of `Settings`, or for all of them."""
    options = []
    for field in dataclasses.fields(Settings):
        if names and field.name not in names:
            continue
        kind, help = field.metadata["kind"], field.metadata["help"]
        flag = field.name.replace("_", "-")
        if isinstance(kind, Switch):
            options.append(click.option(f"--{flag}/--no-{flag}", default=None, help=help))
            continue
        if field.default is not None and not names:
            help += f" Default: {field.default}."
        count = 2 if isinstance(kind, Range) else 1
        options.append(click.option(f"--{flag}", metavar=kind.metavar, nargs=count, help=help))
    return together(*options)


def rules_options(episodes: int) -> Decorator:
    def count(flag: str, default: int, help: str) -> Decorator:
        return click.option(flag, metavar="N", default=str(default), show_default=True, help=help)

    return together(
        count("--episodes", episodes, "Games to play."),
        count("--seed", 0, "Seeds the games and the actions."),
        click.option("--greedy", is_flag=True, help="Take the most likely action, not a sample."),
        click.option("--sticky", metavar="P", help="Sticky actions. Default: as in training."),
        count("--max-steps", MAX_GAME_STEPS, "Cut off a game after this many steps."),
        count(
            "--idle-steps",
            IDLE_STEPS,
            "Cut off a game after this many steps with no reward and no lost life; 0 for never.",
        ),
    )


anti_aliasing_option = click.option(
    "--anti-aliasing/--no-anti-aliasing",
    default=None,
    help="How a textbook agent's frames are resized. Default: from the file.",
)

game_option = click.option(
    "--game", metavar="MODULE:ID", help="Allow the import that an agent's own environment needs."
)

launch_options = together(
    click.option("--watch", is_flag=True, help="Show the current policy playing in a window."),
    click.option("--ray", metavar="local|ADDRESS", help="Train on a private or existing Ray."),
    click.option("--actors", metavar="N", help="Ray workers. Default: the cluster's CPUs."),
    click.option("--max-staleness", metavar="N", help="On Ray, drop gradients older than this."),
)
