import numpy as np
import pytest

from breakout import speed
from breakout.speed.precision import has_bfloat16
from tests.helpers import make_agent, make_parts, random_batch, random_frames

pytestmark = pytest.mark.skipif(not speed.ENABLED, reason="the speed-ups are switched off")


def gradients(agent, bfloat16):
    small = {"envs_per_thread": 2, "t_max": 2, "minibatches": 1}
    parts = make_parts(agent, preset=agent.spec.preset, bfloat16=bfloat16, **small)
    return parts.learner.gradients(parts.shared.snapshot(), random_batch(agent, 4))[0]


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["fast", "lstm"])
def test_bfloat16_rounds_the_gradients_and_nothing_else(preset, monkeypatch):
    # Any CPU can compute in bfloat16. One without the instructions is only slower.
    monkeypatch.setattr("breakout.speed.precision.cpu_flags", lambda: {"avx512_bf16"})
    agent = make_agent(preset)
    architecture = agent.model.to_json()
    exact, rounded = gradients(agent, bfloat16=False), gradients(agent, bfloat16=True)
    errors = [
        np.linalg.norm(a - b) / np.linalg.norm(a) for a, b in zip(exact, rounded, strict=True)
    ]
    assert 1e-3 < np.max(errors) < 0.2
    assert all(gradient.dtype == "float32" for gradient in rounded)
    assert agent.model.to_json() == architecture
    np.testing.assert_equal(
        agent.decide(random_frames(2)), make_agent(preset).decide(random_frames(2))
    )


@pytest.mark.slow
def test_a_cpu_without_bfloat16_keeps_to_float32(monkeypatch):
    monkeypatch.setattr("breakout.speed.precision.cpu_flags", lambda: {"avx2", "avx512f"})
    agent = make_agent()
    for ours, theirs in zip(gradients(agent, True), gradients(agent, False), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_bfloat16_needs_the_instructions_the_cpu_and_onednn(monkeypatch):
    monkeypatch.setattr("breakout.speed.precision.cpu_flags", lambda: {"avx512_bf16"})
    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", "1")
    assert has_bfloat16("/CPU:0")
    assert not has_bfloat16("/GPU:0")
    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", "0")
    assert not has_bfloat16("/CPU:0")
