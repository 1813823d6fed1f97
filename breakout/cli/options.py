"""Flags. Values stay text here: `Settings` and `Rules` read them, as they do for Python."""

from collections.abc import Callable
from typing import Any

import click

from breakout.settings.presets import MAX_GAME_STEPS
from breakout.settings.settings import SETTINGS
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
        headings = {name: setting.group for name, setting in SETTINGS.items()}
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
    """A flag for each of these settings."""
    options = []
    for name in names:
        (parser, help, default, _), flag = SETTINGS[name], name.replace("_", "-")
        if isinstance(parser, Switch):
            options.append(click.option(f"--{flag}/--no-{flag}", default=None, help=help))
            continue
        if with_defaults and default is not None:
            help += f" Default: {default}."
        count = 2 if isinstance(parser, Range) else 1
        options.append(click.option(f"--{flag}", metavar=parser.metavar, nargs=count, help=help))
    return together(*options)


_NAMES = list(SETTINGS)
most_used_settings = settings_options(*_NAMES[: _NAMES.index("network")], with_defaults=True)
other_settings = settings_options(*_NAMES[_NAMES.index("network") :], with_defaults=True)


def rules_options(episodes: int, idle_steps: str) -> Decorator:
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
            f"0 for never. Default: {idle_steps}.",
        ),
        click.option(
            "--env-kwargs", metavar="KEY:VALUE,...", help="Other arguments for making the game."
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

jobs_option = click.option(
    "--jobs", metavar="N", default="auto", help="Runs that train at once. Default: from the CPUs."
)

watch_option = click.option("--watch", is_flag=True, help="Show the policy playing in a window.")

ray_options = together(
    click.option("--ray", metavar="local|ADDRESS", help="Train on a private or existing Ray."),
    click.option("--actors", metavar="N", help="Ray workers. Default: the cluster's CPUs."),
    click.option("--max-staleness", metavar="N", help="On Ray, drop gradients older than this."),
)
