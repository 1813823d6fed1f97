import os
import shutil
import signal

import pytest
from hypothesis import HealthCheck, settings

import breakout
from tests.helpers import train_toy

os.environ["SDL_VIDEODRIVER"] = "dummy"

# Tests started under nohup, or in the background, must not hand ignored signals on to their runs.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGHUP"):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory):
    """A small finished run with three checkpoints and evaluations. Do not change it."""
    folder = tmp_path_factory.mktemp("finished") / "run"
    # Saving at every tick gives it three checkpoints on any machine.
    settings = {"eval_every": 1000, "eval_episodes": 4, "milestones": True}
    train_toy(folder, steps=2000, checkpoint_seconds=0.001, **settings)
    return folder


@pytest.fixture
def run_copy(finished_run, tmp_path):
    return shutil.copytree(finished_run, tmp_path / "옮긴 run")


@pytest.fixture(scope="session")
def shipped():
    return breakout.load_agent()
