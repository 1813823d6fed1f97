import numpy as np
import pytest

from tests.helpers import make_agent, make_parts, random_batch


@pytest.mark.slow
def test_each_gradient_is_taken_at_the_weights_of_so_many_updates_earlier():
    agent, small = make_agent("paper"), {"preset": "paper", "threads": 1}
    plain, late = make_parts(agent, **small), make_parts(agent, delay=2, **small)
    batch, history = random_batch(agent, 3), []
    for update in range(5):
        history.append(late.shared.snapshot())
        found, terms = late.learner.gradients(history[-1], batch)
        expected, _ = plain.learner.gradients(history[max(0, update - 2)], batch)
        np.testing.assert_array_equal(found[-1], expected[-1])
        assert terms["gradient_staleness"] == min(update, 2)
        late.shared.apply(found, 1e-3)
    assert found[-1] != plain.learner.gradients(history[-1], batch)[0][-1]
