import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from breakout.speed.lock import Reading, Writing
from tests.helpers import ROOT, make_agent, make_parts

COLD_START = """
import collections, json, sys, threading
import breakout
from breakout.training.progress import Counters

steps, traces = collections.Counter(), []
report = Counters.add
def counting_report(counters, worker, rollout):
    steps[threading.current_thread().name] += rollout.steps
    report(counters, worker, rollout)
Counters.add = counting_report

def callback(progress):
    from breakout.runtime import tf
    from breakout.training import supervisor
    supervisor.GRACE_SECONDS = 600  # However busy the machine, every last rollout is counted.
    if not traces:
        # Every trace makes a FuncGraph. One on purpose shows that they are being counted.
        kind = tf.__internal__.FuncGraph
        new_graph = kind.__init__
        kind.__init__ = lambda *a, **k: traces.append(1) or new_graph(*a, **k)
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


@pytest.mark.slow
def test_sixteen_threads_start_cold_from_a_thread_that_is_not_the_main_one(tmp_path):
    command = [sys.executable, "-c", COLD_START, tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    seen = json.loads(done.stdout)
    assert len(seen["steps"]) == 16
    assert min(seen["steps"].values()) >= 15
    assert sum(seen["steps"].values()) == seen["total"]
    assert seen["traces"] == [1]


@pytest.mark.slow
def test_no_update_is_lost_or_seen_by_half():
    agent = make_agent("paper")
    variables = agent.model.trainable_weights
    for variable in variables:
        variable.assign(np.zeros(variable.shape))
    parts = make_parts(agent, preset="paper")
    gradients, square, after = [np.ones(v.shape, np.float32) for v in variables], 0.0, [0.0]
    for _ in range(80):  # What every weight is after each update.
        square = 0.99 * square + 0.01
        after.append(after[-1] - 1 / np.sqrt(square + 0.1))

    def hammer(_):
        for _ in range(10):
            weights, updates = parts.shared.snapshot(), parts.shared.updates
            parts.shared.apply(gradients, 1.0)  # This must not change the snapshot.
            values = [float(f(w.numpy())) for w in weights for f in (np.min, np.max)]
            assert np.ptp(values) < 1e-2
            assert values[0] >= after[updates] - 1e-2

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(hammer, range(8)))
    assert parts.shared.updates == int(parts.optimizers[0].iterations) == 80
    for variable in variables:
        np.testing.assert_allclose(variable, after[80], rtol=1e-4)


@pytest.mark.slow
def test_a_lookahead_forecasts_the_weights_and_warms_up():
    agent, small = make_agent(), {"threads": 9, "envs_per_thread": 2, "t_max": 4, "averaging": 0}
    both = make_parts(lookahead=False, **small), make_parts(agent, **small)
    plain, ahead = (parts.shared for parts in both)
    gradients = plain.snapshot()
    for count, share_of_rate in [(0, 1 / 180), (89, 0.5), (5000, 1)]:
        for parts in both:
            parts.optimizers[0].iterations.assign(count)
        before = plain.snapshot()
        plain.apply(gradients, 0.1 * share_of_rate)
        ahead.apply(gradients, 0.1)
        weights = before, plain.snapshot(), agent.model.trainable_weights, ahead.snapshot()
        for old, new, stored, forecast in zip(*weights, strict=True):
            assert np.abs(new - old).max() > 1e-4
            np.testing.assert_allclose(stored, new, atol=1e-6)
            np.testing.assert_allclose(forecast, new + 3 * (new - old), atol=1e-5)


def test_readers_overlap_and_a_writer_excludes_them():
    def enter_in_background(lock):
        def enter():
            with lock:
                entered.set()

        entered = threading.Event()
        threading.Thread(target=enter).start()
        return entered

    writing = Writing(reading := Reading())
    with reading:
        assert enter_in_background(reading).wait(30)
        assert not (wrote := enter_in_background(writing)).wait(0.2)
    assert wrote.wait(30)
    with writing:
        assert not (read := enter_in_background(reading)).wait(0.2)
    assert read.wait(30)
