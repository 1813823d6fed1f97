import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from breakout import RunError, Settings
from breakout.a3c.lock import ModelLock
from breakout.a3c.lookahead import updates_ahead
from breakout.a3c.shared_model import SharedModel
from tests.helpers import ROOT, make_agent

COLD_START = """
import collections, json, sys, threading
import breakout
from breakout.training.counters import Counters

steps, traces = collections.Counter(), []
report = Counters.add
def counting_report(counters, rollout):
    steps[threading.current_thread().name] += rollout.steps
    report(counters, rollout)
Counters.add = counting_report

def callback(progress):
    from breakout.runtime import tf
    if not traces:
        # Every trace makes a graph. One on purpose shows that they are being counted.
        new_graph = tf.Graph.__init__
        tf.Graph.__init__ = lambda graph: traces.append(1) or new_graph(graph)
        tf.function(lambda: 0, autograph=False).get_concrete_function()
    return len(steps) < 16 or min(steps.values()) < 15

def train():
    result = breakout.train(preset="paper", game="toy_match", run_dir=sys.argv[1],
                            verbose=False, callback=callback, eval_every=0)
    print(json.dumps({"steps": steps, "total": result.progress.steps, "traces": traces}))

assert "keras" not in sys.modules
thread = threading.Thread(target=train)
thread.start()
thread.join()
"""


def test_sixteen_threads_start_cold_from_a_thread_that_is_not_the_main_one(tmp_path):
    command = [sys.executable, "-c", COLD_START, tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    seen = json.loads(done.stdout)
    assert len(seen["steps"]) == 16
    assert min(seen["steps"].values()) >= 15
    assert sum(seen["steps"].values()) == seen["total"]
    assert seen["traces"] == [1]


@pytest.fixture
def model():
    network = make_agent("paper").network
    for variable in network.variables:
        variable.assign(np.zeros(variable.shape))
    return SharedModel(network, Settings(optimizer="rmsprop"))


def ones(model):
    return [np.ones(variable.shape, np.float32) for variable in model.network.variables]


def test_no_update_is_lost_or_seen_by_half(model):
    gradients, square, after = ones(model), 0.0, [0.0]
    for _ in range(80):  # What every weight is after each update.
        square = 0.99 * square + 0.01
        after.append(after[-1] - 1 / np.sqrt(square + 0.1))

    def hammer(_):
        for _ in range(10):
            weights, version = model.snapshot()
            model.apply(0, gradients, 1.0, version)  # This must not change the snapshot.
            values = {float(f(w.numpy())) for w in weights for f in (np.min, np.max)}
            assert list(values) == pytest.approx([after[version]] * len(values), abs=1e-2)

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(hammer, range(8)))
    assert model.version == int(model.optimizers[0].iterations) == 80
    for variable in model.network.variables:
        np.testing.assert_allclose(variable, after[80], rtol=1e-4)


def test_gradients_past_the_staleness_bound_are_dropped(model):
    metrics = [model.apply(0, ones(model), 1.0, 0, max_staleness=1) for _ in range(3)]
    assert [each.get("gradient_staleness") for each in metrics] == [0, 1, None]
    assert [each["dropped_gradients"] for each in metrics] == [0, 0, 1]
    assert int(model.optimizers[0].iterations) == 2


def test_a_lookahead_forecasts_the_weights_and_warms_up():
    plain, ahead = (SharedModel(make_agent().network, Settings(), n) for n in (0, 3))
    gradients = plain.snapshot()[0]
    for count, share_of_rate in [(0, 1 / 180), (89, 0.5), (5000, 1)]:
        before, ahead.version = plain.snapshot()[0], count
        plain.apply(0, gradients, 0.1 * share_of_rate, count)
        ahead.apply(0, gradients, 0.1, count)
        weights = before, plain.snapshot()[0], ahead.network.variables, ahead.snapshot()[0]
        for old, new, stored, forecast in zip(*weights, strict=True):
            assert np.abs(new - old).max() > 1e-4
            np.testing.assert_allclose(stored, new, atol=1e-6)
            np.testing.assert_allclose(forecast, new + 3 * (new - old), atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"threads": 2}, 0),
        ({"threads": 16}, 5),
        ({"threads": 8, "preset": "lstm"}, 2),
        ({"threads": 16, "lookahead": False}, 0),
        ({"threads": 64}, 10),
        ({"threads": 16, "optimizer": "rmsprop"}, 0),
        ({"preset": "paper", "optimizer": "adam"}, 0),
    ],
)
def test_who_looks_ahead(settings, expected):
    assert updates_ahead(Settings(**settings)) == expected


def test_readers_overlap_and_a_writer_excludes_them():
    lock, wrote = ModelLock(), threading.Event()

    def write():
        with lock.writing():
            wrote.set()

    with lock.reading(), lock.reading(timeout=5):
        threading.Thread(target=write).start()
        assert not wrote.wait(0.2)
    assert wrote.wait(30)
    with lock.writing(), pytest.raises(RunError), lock.reading(timeout=0.05):
        pass
