"""Flags. Values stay text here: `Settings` and `Rules` read them, as they do for Python."""

import dataclasses
from collections.abc import Callable
from typing import Any

import click

from breakout.settings import Settings
from breakout.settings.presets import MAX_GAME_STEPS
from breakout.settings.values import Range, Switch

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def together(*options: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


class GroupedHelp(click.Command):
    """Lists the flags under headings. A flag that has one starts a part of the list."""

    def format_options(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        headings = {x.name: x.metadata["group"] for x in dataclasses.fields(Settings)}
        headings |= {
            "config": "Several runs, and settings from a file",
            "ray": "Ray",
            "help": "Help",
        }
        parts: list[tuple[str, list[Any]]] = []
        for flag in self.get_params(context):
            if heading := headings.get(str(flag.name)):
                parts.append((heading, []))
            parts[-1][1].append(flag.get_help_record(context))
        for heading, records in parts:
            with formatter.section(heading):
                formatter.write_dl(records)


def settings_options(*names: str, with_defaults: bool = False) -> Decorator:
    """A flag for each of these fields of `Settings`."""
    options, fields = [], {field.name: field for field in dataclasses.fields(Settings)}
    for field in map(fields.__getitem__, names):
        parser, help = field.metadata["parser"], field.metadata["help"]
        flag = field.name.replace("_", "-")
        if isinstance(parser, Switch):
            options.append(click.option(f"--{flag}/--no-{flag}", default=None, help=help))
            continue
        if with_defaults and field.default is not None:
            help += f" Default: {field.default}."
        count = 2 if isinstance(parser, Range) else 1
        options.append(click.option(f"--{flag}", metavar=parser.metavar, nargs=count, help=help))
    return together(*options)


_NAMES = [field.name for field in dataclasses.fields(Settings)]
most_used_settings = settings_options(*_NAMES[: _NAMES.index("network")], with_defaults=True)
other_settings = settings_options(*_NAMES[_NAMES.index("network") :], with_defaults=True)


def rules_options(episodes: int) -> Decorator:
    def count(flag: str, default: int, help: str) -> Decorator:
        return click.option(flag, metavar="N", default=str(default), show_default=True, help=help)

    return together(
        count("--episodes", episodes, "Games to play."),
        count("--seed", 0, "Seeds the games and the actions."),
        click.option("--greedy", is_flag=True, help="Take the most likely action, not a sample."),
        click.option("--sticky", metavar="P", help="Sticky actions. Default: as in training."),
        count("--max-steps", MAX_GAME_STEPS, "Cut off a game after this many steps."),
        click.option(
            "--idle-steps",
            metavar="N",
            help="Cut off a game after this many steps with no reward and no lost life; "
            "0 for never. Default: 3000 on Breakout, and otherwise 0.",
        ),
        click.option("--env-kwargs", metavar="JSON", help="Other arguments for making the game."),
    )


anti_aliasing_option = click.option(
    "--anti-aliasing/--no-anti-aliasing",
    default=None,
    help="How a textbook agent's frames are resized. Default: from the file.",
)

game_option = click.option(
    "--game", metavar="MODULE:ID", help="Allow the import that an agent's own environment needs."
)

watch_option = click.option("--watch", is_flag=True, help="Show the policy playing in a window.")

ray_options = together(
    click.option("--ray", metavar="local|ADDRESS", help="Train on a private or existing Ray."),
    click.option("--actors", metavar="N", help="Ray workers. Default: the cluster's CPUs."),
    click.option("--max-staleness", metavar="N", help="On Ray, drop gradients older than this."),
)
