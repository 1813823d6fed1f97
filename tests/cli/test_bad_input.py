import os
import subprocess
import sys

import pytest

from breakout.cli import main
from breakout.runtime import tf
from tests.helpers import ROOT, TOY_FLAGS, run, with_modules

MISTAKES = {
    "--threads 0": "threads must be a whole number from 1 to 256",
    "--threads 256 --envs-per-thread 256": "over the limit of 2,048",
    "--threads 4 --t-max 2000": "steps in memory",
    "--learning-rate nan": "learning_rate must be a number above 0",
    "--learning-rate 1e-3 --learning-rate-range 1e-4 1e-2": "not both",
    "--discount 2": "from 0 to 1",
    "--preset fats": "Did you mean fast?",
    "--game brekout": "Did you mean breakout?",
    "--game combat": "two players",
    "--stesp 5": "--steps",
    "--env Pong-v4": "Here that is --game.",
    "--gamma=0.9": "Here that is --discount.",
    "--ent_coef 0": "Here that is --entropy-weight.",
    "--num-steps 5": "Here that is --t-max.",
    "--t_max 5": "Write it as --t-max.",
    "--clip-coef 0.1": "Unknown flag --clip-coef. See --help.",
    "eval --deterministic": "Here that is --greedy.",
    "--game Breakout-ram-v4": "RAM observations",
    "--game Breakout-v2": "Use breakout, or breakout-v5",
    "--game Brekout-v4": "Did you mean breakout?",
    "--batch-size 64": "A batch has envs-per-thread x t-max / minibatches steps",
    "--save-freq 10000": "is not in steps",
    "--env-kwargs is_slippery=false": "must be like is_slippery:False",
    "--env-kwargs '{\"mode\": 3}'": "mode must be one of [0, 4,",
    "--env-kwargs '{\"speed\": 3}'": "and not speed",
    "--game CartPole-v1 --env-kwargs '{\"speed\": 3}'": "unexpected keyword argument 'speed'",
    "--sweep t_max=5,9 --sweep discount=0.5,0.9": "For a grid",
    "--jobs 2": "Add --seeds or --sweep",
    "--preset a2c --delay 2": "no gradient comes late",
    "--delay 2 --ray local": "threads alone",
    "--sweep 1,2": "sweep must be like",
    "--sweep learning_rat=1,2": "Did you mean learning_rate?",
    "--sweep learning_rate=1e-3,0.001": "must differ",
    "--sweep t_max=8,x": "t_max must be a whole number",
    "--game CartPole-v1 --sticky 0.2": "Only Atari",
    "--mix-sticky --threads 2": "needs sticky actions",
    "--mix-sticky --sticky 0.25 --threads 1": "two threads",
    "--seeds 0,0": "different whole numbers",
    "--seeds 0,1 --seed 3": "not both",
    "--preset a2c --ray local": "threads alone",
    "--as-printed": "Add --preset textbook",
    "--preset textbook --game pong": "plays only Breakout",
    "--preset paper --envs-per-thread 4": "one game per thread",
    "--preset paper --lookahead": "lookahead would have no effect",
    "--loss papr": "Did you mean paper?",
    "--loss absent.py:mine": "no file absent.py",
    "--returns mine": "FILE.py:FUNCTION",
    "--actors 2": "Add --ray local",
    "--config typo.toml": "Did you mean learning_rate?",
    "--config newer.toml": "Upgrade",
    "--config paper.toml --preset fast": "for the paper preset",
    "--config absent.toml": "No such file",
    "--run-dir typo.toml": "Cannot write to",
    "--init-from absent.keras": "no model at",
    "--run-dir ''": "name is empty",
    "--ray local --actors 256": "Lower --actors",
    "evl": "Did you mean eval?",
    "eval --episodes 0": "episodes must be",
    "eval absent.keras": "no model at",
    "play --video game.avi": ".mp4 or .gif",
    "convert actor.h5 --out actor.h5": "must end in .keras",
    "resume nowhere": "not a run folder",
    "plot nowhere": "No such file",
}
if sys.platform == "linux":  # Elsewhere there is always a display.
    MISTAKES |= {"--watch": "no display", "play": "--video"}

CHECK = """
import shlex, sys
from breakout.cli import main
for line in sys.argv[1:]:
    print(main(shlex.split(line)), "tensorflow" in sys.modules)
"""


@pytest.mark.slow
def test_each_mistake_gets_one_line_and_status_2_before_tensorflow_loads(tmp_path):
    files = {
        "typo": "learning_rat = 1",
        "newer": "format_version = 99",
        "paper": "preset = 'paper'",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.toml").write_text(text)
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
    env = {k: v for k, v in with_modules(ROOT).items() if k not in hidden}
    command = [sys.executable, "-c", CHECK, *MISTAKES]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["2 False"] * len(MISTAKES), done.stderr
    for line, expected in zip(done.stderr.splitlines(), MISTAKES.values(), strict=True):
        assert line.startswith("error: ")
        assert expected in line
    assert len(list(tmp_path.iterdir())) == len(files), "a refused command leaves nothing behind"


@pytest.mark.slow
@pytest.mark.skipif(bool(tf.config.list_physical_devices("GPU")), reason="there is a GPU")
def test_asking_for_an_absent_gpu_leaves_the_folder_free(tmp_path, capsys):
    flags = [*TOY_FLAGS, "--steps", "1", "--run-dir", str(tmp_path)]
    assert main([*flags, "--device", "gpu"]) == 2
    assert "no GPU" in capsys.readouterr().err
    assert main([*flags, "--device", "auto"]) == 0


def test_help_loads_nothing_heavy():
    done = run("train", "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "--envs-per-thread" in done.stdout
    first_part = done.stdout.split("Most used:")[1].split("\n\n")[0]
    assert 10 <= first_part.count("\n  --") <= 14
    assert "0.99" not in done.stdout, "the discount depends on the game"
    assert "click" in done.stderr
    assert not any(name in done.stderr for name in ("tensorflow", "numpy", "ale_py"))


def test_with_nothing_installed_the_install_line_is_given():
    command = [sys.executable, "-S", ROOT / "run_a3c.py", "doctor"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert "click is not installed" in line
    assert "pip install -r" in line


def test_an_old_package_is_named(tmp_path):
    (tmp_path / "keras-2.3.0.dist-info").mkdir()
    (tmp_path / "keras-2.3.0.dist-info" / "METADATA").write_text("Name: keras\nVersion: 2.3.0\n")
    done = run("eval", env=with_modules(tmp_path))
    assert done.returncode == 2
    assert "keras is 2.3.0" in done.stderr
    assert "pip install -r" in done.stderr


def test_a_package_that_breaks_as_it_loads(tmp_path):
    (tmp_path / "tensorflow.py").write_text("raise ValueError('numpy.dtype size changed')")
    done = run(*TOY_FLAGS, env=with_modules(tmp_path), cwd=tmp_path)
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert "tensorflow is installed, but failed as it loaded" in line
    assert "size changed" in line
    assert "pip install -r" in line
    assert not list((tmp_path / "runs").iterdir())


def test_ray_not_installed(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ray", None)
    assert main(["--ray", "local"]) == 2
    assert "pip install" in capsys.readouterr().err
