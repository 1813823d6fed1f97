import os

import numpy as np
import pytest

import breakout
from tests.helpers import run, train_toy


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_the_speed_ups_change_no_weight_beyond_rounding(preset, tmp_path):
    settings = {"preset": preset, "threads": 1, "steps": 96, "t_max": 8, "bfloat16": False}
    settings |= {"game": "toy_match", "eval_every": 0, "envs_per_thread": 1 + (preset == "fast")}
    train_toy(tmp_path / "on", **settings)
    flags = "--config", tmp_path / "on/config.toml", "--run-dir", tmp_path / "off"
    assert run(*flags, env=os.environ | {"BREAKOUT_SPEED": "off"}).returncode == 0
    on, off = (breakout.load_agent(tmp_path / name).get_weights() for name in ("on", "off"))
    assert np.abs(on["value_bias"]).max() > 1e-3
    for name in on:
        np.testing.assert_allclose(on[name], off[name], atol=1e-4)
