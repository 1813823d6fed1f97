"""The correction for late gradients, after DANA (Hakimi et al., 2019).

Among many workers, a gradient arrives several updates late, and momentum then overshoots. So
workers differentiate a forecast of the weights as they will be by then.
"""

from breakout.runtime import tf
from breakout.settings import Settings

MAX_UPDATES_AHEAD = 10  # Adam's momentum says nothing about later ones.
WARM_UP_UPDATES = 60  # For each update ahead.


def updates_ahead(settings: Settings) -> int:
    if not settings.lookahead or settings.recipe.synchronous or "adam" not in settings.optimizer:
        return 0
    # About a third of the threads are taking a gradient at any moment.
    return min(settings.threads // 3, MAX_UPDATES_AHEAD)


def forecast(before: tf.Tensor, after: tf.Tensor, ahead: int) -> tf.Tensor:
    """Momentum makes the next updates much like the last."""
    return after + ahead * (after - before)


def warm_up(updates: int, ahead: int) -> float:
    """The share of the rate to use. The first gradients all push one way, before any has landed."""
    return min(1, (updates + 1) / (WARM_UP_UPDATES * ahead)) if ahead else 1
