import csv
import io
import re
import shutil
import subprocess

import pytest

from breakout import compare
from tests.reports.sample_runs import evaluate, write_group, write_run


def saved(runs, path):
    compare(runs, out=path)
    return path.read_bytes().decode()


@pytest.fixture
def sweep(tmp_path):
    """Two values with three seeds each, of which one failed."""
    for rate, score in [(0.0001, 9.1), (0.001, 1500)]:
        settings = {"game": "CartPole-v1", "learning_rate": rate, "max_game_steps": 27_000}
        folder = write_group(tmp_path / "sweep" / str(rate), [4, 5, 6], **settings)
        for seed in range(3):
            evaluate(folder / f"seed-{seed}", (200_000, score + seed), games=1234)
    (folder / "seed-2/failure.txt").write_text("It diverged: 100% of <w_1> is NaN; =1+1\n")
    return tmp_path / "sweep"


@pytest.mark.parametrize("name", ["t.md", "t.tex", "t.csv"])
def test_every_format_shows_the_games_the_rules_and_the_failures(sweep, tmp_path, name):
    shown = re.sub(r"(?m)^%.*", "", saved(sweep, tmp_path / name))
    assert re.search("1,?234", shown)
    assert "sampled actions, cut off at 500 steps" in shown
    assert "It diverged" in shown


def test_numbers_are_on_the_right_in_one_style_and_the_label_is_not_repeated(sweep, tmp_path):
    titles, rule, *rows = saved(sweep, tmp_path / "t.md").splitlines()[:4]
    assert re.fullmatch(r"\|:-+\|(-+:\|)+", rule)
    assert "differs in" not in titles
    assert " 9.1, 10.1, 11.1 |" in rows[0]
    assert " 1,500.0, 1,501.0 |" in rows[1]
    assert set(re.findall(r"tabular\}\{(\w+?)r*\}", saved(sweep, tmp_path / "t.tex"))) == {"l"}


def test_a_small_score_and_a_narrow_interval_keep_their_digits(tmp_path):
    runs = [write_run(tmp_path / str(i), [500 + i / 1000], seed=i) for i in range(3)]
    assert " 499.999 to 500.003 |" in str(compare(runs))
    table = str(compare(runs[0], write_run(tmp_path / "small", [-0.057], t_max=5)))
    assert " -0.057 |" in table
    assert " 500.000 |" in table


def test_no_note_claims_that_the_mark_was_reached(sweep):
    assert "Whether a seed reached the mark" in str(compare(sweep))
    assert "scores reach the mark" not in str(compare(sweep))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_latex_table_fits_a_page(sweep, tmp_path):
    for seed in range(10):
        run = write_run(sweep / str(seed), [1], seed=seed, name="[A] long & odd name_" * 3)
        evaluate(run, (1000, 100 * seed))
    assert ": game=breakout." in saved(sweep, tmp_path / "t.tex")
    page = r"\documentclass[a4paper]{article}\begin{document}\input{t}\end{document}"
    (tmp_path / "page.tex").write_text(page)
    command = ["pdflatex", "-interaction=nonstopmode", "page.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "Overfull" not in done.stdout


@pytest.mark.parametrize("name", ["a;=1+1;", "a\t=1+1\t", "a\r=1+1", "a\n=1+1"])
def test_text_stays_one_cell_whatever_a_spreadsheet_splits_at(tmp_path, name):
    run = write_run(tmp_path / "a", [1], name=name, curiosity=name)
    (run / "failure.txt").write_text(name)
    text = saved([run, write_run(tmp_path / "b", [1])], tmp_path / "t.csv")
    for delimiter in ",;\t":
        _, row, _ = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
        assert row[0].startswith(name)
        assert not any(cell.startswith("=") for cell in row)
