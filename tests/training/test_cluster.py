"""Real Ray. It probes outside addresses as it starts, so it runs where there is only loopback."""

import importlib.util
import os
import subprocess
import sys
import tempfile

import pytest

from tests.helpers import ROOT

pytestmark = pytest.mark.slow
ISOLATED = [
    "unshare",
    "--map-root-user",
    "--net",
    "--pid",
    "--fork",
    "--kill-child",
    "--mount-proc",
]


@pytest.mark.parametrize("scenario", ["lost_node", "private_ray", "continuous", "unfit_clusters"])
def test_on_ray(scenario, tmp_path):
    if importlib.util.find_spec("ray") is None:
        pytest.skip("Ray is not installed")
    if sys.platform != "linux" or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("a network namespace cannot be made here")
    python = [sys.executable, "-m", "tests.training.ray_scenarios", scenario, tmp_path]
    with tempfile.TemporaryDirectory() as short_path:  # Ray's sockets need one.
        done = subprocess.run(
            [*ISOLATED, "sh", "-c", '"$@"; exit $?', "sh", *python],
            cwd=ROOT,
            env=os.environ | {"RAY_TMPDIR": short_path, "RAY_USAGE_STATS_ENABLED": "0"},
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"{scenario} passed" in done.stdout
