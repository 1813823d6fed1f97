import heapq

import numpy as np
import pytest

import breakout
from breakout.games.batch import GameResult
from breakout.storage.checkpoint import RunState
from breakout.training.progress import RecentScores
from tests.helpers import monitor


def means_shown(seed, workers, games, state):
    """Half of the games score 10 and half 1,000, and each lasts about as long as its score."""
    random, scores, ends = np.random.default_rng(seed), RecentScores(state, games), []

    def begin(now, worker, slot):
        score = random.choice([10, 1000])
        heapq.heappush(ends, (now + score * random.uniform(0.8, 1.2), worker, slot, score))

    for worker, slot in np.ndindex(workers, games):
        scores.expect(worker)
        begin(0, worker, slot)
    for _ in range(400):
        now, worker, slot, score = heapq.heappop(ends)
        scores.add(worker, GameResult(slot, score, score, False))
        begin(now, worker, slot)
        yield scores.mean_score


@pytest.mark.parametrize(("workers", "games"), [(2, 16), (16, 1)])
@pytest.mark.parametrize("resumed", [False, True])
def test_no_mean_comes_from_the_shortest_games(workers, games, resumed):
    runs = []
    for seed in range(30):
        state = RunState(recent_scores=[505] * 100 * resumed, recent_lengths=[505] * 100 * resumed)
        runs.append([mean for mean in means_shown(seed, workers, games, state) if mean is not None])
    for position in (0, 20, 60, 150, -1):
        assert np.mean([means[position] for means in runs]) == pytest.approx(505, abs=70)


@pytest.mark.slow
def test_a_run_shows_and_plots_no_mean_until_its_first_round_has_ended(tmp_path):
    seen = []
    settings = {
        "threads": 1,
        "envs_per_thread": 32,
        "t_max": 4,
        "epochs": 1,
        "eval_every": 0,
        "steps": 4000,
    }
    breakout.train(game="CartPole-v1", run_dir=tmp_path, callback=seen.append, **settings)
    rows = monitor(tmp_path)
    first = next(row for row in rows if row["mean"] is not None)
    assert rows.index(first) >= 31
    assert first["mean"] > 1.3 * np.mean([row["r"] for row in rows[:5]])
    assert breakout.plot(tmp_path).axes[0].lines[0].get_xdata()[0] == first["step"]
    assert all((progress.mean_score_100 is None) == (not progress.episodes) for progress in seen)
