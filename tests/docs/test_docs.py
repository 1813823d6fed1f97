"""The docs' Python runs, their commands parse, and their links lead somewhere."""

import json
import re
import shlex
import textwrap

import pytest

import breakout
from breakout.cli.commands import cli
from breakout.settings.settings import parse_sweep
from breakout.storage.config_file import read_config
from tests.docs import settings_table
from tests.helpers import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "models/README.md"])
# A block under this comment quotes the package, and is not run.
BLOCK = re.compile(r"(?:<!-- from (\S+) -->\n)?```(\w+)\n(.*?)```", re.DOTALL)


def blocks(page, language):
    found = BLOCK.findall(page.read_text("utf-8"))
    return [(source, code) for source, kind, code in found if kind == language]


def commands(page):
    lines = "".join(code for _, code in blocks(page, "sh")).replace("\\\n", "").splitlines()
    words = (shlex.split(line, comments=True) for line in lines)
    return [line[2:] for line in words if line[:2] == ["python", "run_a3c.py"]]


@pytest.mark.slow
@pytest.mark.parametrize("page", [x for x in PAGES if blocks(x, "python")], ids=lambda x: x.name)
def test_the_python_runs_or_quotes_the_package(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for source, code in blocks(page, "python"):
        if source:
            text = (ROOT / source).read_text()
            assert any(textwrap.indent(code, " " * depth) in text for depth in (0, 4, 8, 12)), code
        else:
            exec(code, names)
    if own := {name: names[name] for name in ("network", "loss", "returns") if name in names}:
        settings = {"game": "CartPole-v1", "steps": 2000, "eval_every": 0, "verbose": False}
        assert breakout.train(**own, **settings).progress.steps >= 2000


@pytest.mark.parametrize("page", [x for x in PAGES if commands(x)], ids=lambda x: x.name)
def test_the_commands_parse(page):
    fields = list(breakout.Settings().as_dict())
    for words in commands(page):
        name, *flags = words if words and words[0] in cli.commands else ["train", *words]
        given = cli.commands[name].make_context(name, [x for x in flags if x != "--help"]).params
        if name == "train":
            swept, values = parse_sweep((*given["sweep"], "name=any")[0])
            for value in values:
                breakout.Settings(**{x: given[x] for x in fields} | {swept: value})


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "examples/lab.ipynb"], ids=lambda x: x.name)
def test_the_links_lead_somewhere(page):
    text = page.read_text("utf-8")
    if page.suffix == ".ipynb":
        text = "\n".join("".join(cell["source"]) for cell in json.loads(text)["cells"])
    links = re.findall(r'(?:\]\(|src=")([^)"]+)', BLOCK.sub("", text))
    for link in (link for link in links if "://" not in link):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_table_of_settings_is_that_of_the_code():
    assert settings_table.PAGE.read_text("utf-8") == settings_table.page()


def test_the_config_file_beside_the_shipped_agents_gives_the_run_that_the_card_describes():
    settings = breakout.Settings(**read_config(ROOT / "models/breakout.toml"))
    assert (settings.steps, settings.sticky, settings.mix_sticky) == (30_000_000, 0.25, True)
