"""An agent's games as a stream of pictures, one per step."""

import collections
from collections.abc import Callable, Generator

import numpy as np

from breakout.agent.agent import Agent
from breakout.games.batch import GameResult
from breakout.games.spec import Array
from breakout.playback.panel import VALUE_HISTORY, Moment, draw
from breakout.playback.rules import Rules
from breakout.playback.table import Table


def pictures(
    agent: Agent,
    rules: Rules,
    *,
    plain: bool = False,
    saliency: bool = False,
    on_game: Callable[[GameResult], None] = lambda result: None,
    before_step: Callable[[], None] = lambda: None,
) -> Generator[Array, None, None]:
    """Yield (height, width, 3) uint8 pictures, playing each step only when asked for it."""
    lens = None
    if saliency:
        from breakout.playback.saliency import Saliency

        lens = Saliency(agent)
    for number in range(rules.episodes):
        table = Table(agent.spec, rules, number, with_screen=True)
        values: collections.deque[float] = collections.deque(maxlen=VALUE_HISTORY)
        ended: list[GameResult] = []
        while not ended:
            before_step()
            frames, screen = table.games.frames, table.games.pipeline.screen()
            score = float(table.games.scores[0])
            decision = agent.decide(frames, table.memory)
            heat = lens.heat(frames, table.memory) if lens else None
            step = table.step(decision.log_policy[0], decision.state[0])
            if ended := step.results:
                on_game(ended[0])
                score = ended[0].score
            values.append(float(decision.values[0]))
            policy, action = np.exp(decision.log_policy[0]), int(step.actions[0])
            moment = Moment(screen, frames[0, -1], policy, action, list(values), score, heat)
            yield draw(moment, agent.spec, plain)
