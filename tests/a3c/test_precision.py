import numpy as np
import pytest

from breakout import Settings
from breakout.a3c.learner import Learner
from breakout.a3c.losses import Targets
from breakout.a3c.rollout import Batch
from breakout.runtime import has_bfloat16
from tests.helpers import make_agent, random_frames


def gradients(network, settings):
    random = np.random.default_rng(0)
    targets = Targets(np.int32([0, 3, 1, 1]), *random.normal(-1, 0.2, (3, 4)).astype(np.float32))
    batch = Batch(
        random_frames(4), random.random((2, 2, network.memory_size), np.float32) / 2, targets
    )
    weights = [variable.numpy() for variable in network.variables]
    return Learner(network, settings).gradients(0, weights, batch)[0]


@pytest.mark.skipif(not has_bfloat16("/CPU:0"), reason="this CPU has no bfloat16")
@pytest.mark.parametrize("preset", ["fast", "lstm"])
def test_bfloat16_rounds_the_gradients_and_nothing_else(preset):
    agent = make_agent(preset)
    architecture = agent.model.to_json()
    exact = gradients(agent.network, Settings(preset=preset, bfloat16=False))
    rounded = gradients(agent.network, Settings(preset=preset))
    errors = [
        np.linalg.norm(a - b) / np.linalg.norm(a) for a, b in zip(exact, rounded, strict=True)
    ]
    assert 1e-3 < np.max(errors) < 0.2
    assert all(gradient.dtype == "float32" for gradient in rounded)
    assert agent.model.to_json() == architecture
    np.testing.assert_equal(
        agent.decide(random_frames(2)), make_agent(preset).decide(random_frames(2))
    )


def test_a_cpu_without_bfloat16_keeps_to_float32(monkeypatch):
    monkeypatch.setattr("breakout.runtime.cpu_flags", lambda: {"avx2", "avx512f"})
    network = make_agent().network
    asked, exact = (gradients(network, Settings(bfloat16=wanted)) for wanted in (True, False))
    for ours, theirs in zip(asked, exact, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_bfloat16_needs_the_instructions_the_cpu_and_onednn(monkeypatch):
    monkeypatch.setattr("breakout.runtime.cpu_flags", lambda: {"avx512_bf16"})
    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", "1")
    assert has_bfloat16("/CPU:0")
    assert not has_bfloat16("/GPU:0")
    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", "0")
    assert not has_bfloat16("/CPU:0")
