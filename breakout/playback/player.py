"""An agent's games as a stream of pictures, one per step."""

import collections
from collections.abc import Callable, Generator

import numpy as np
import scipy

from breakout.agent import Agent
from breakout.games.batch import GameResult
from breakout.games.spec import Array, picture_axes
from breakout.playback.game import Game
from breakout.playback.panel import VALUE_HISTORY, Moment, draw
from breakout.playback.rules import Rules
from breakout.playback.saliency import Saliency
from breakout.runtime import tf


def pictures(
    agent: Agent,
    rules: Rules,
    *,
    plain: bool = False,
    saliency: bool = False,
    on_game: Callable[[GameResult], None] = lambda result: None,
) -> Generator[Array, None, None]:
    """Yield (height, width, 3) uint8 pictures, playing each step only when asked for it."""
    lens = Saliency(agent) if saliency else None
    for number in range(rules.episodes):
        game = Game(agent, rules, number, with_screen=True)
        values: collections.deque[float] = collections.deque(maxlen=VALUE_HISTORY)
        ended: list[GameResult] = []
        while not ended:
            states, screen, score = game.states(), game.batch.screen(), float(game.batch.scores[0])
            outputs = agent.outputs(states)
            heat = lens.heat(states) if lens else None
            step = game.step(outputs)
            if ended := step.results:
                on_game(ended[0])
                score = ended[0].score
            values.append(float(outputs.values[0]) / agent.spec.reward_scale)
            policy, action = (
                scipy.special.softmax(tf.nest.flatten(outputs.policy)[0][0]),
                int(step.actions[0]),
            )
            seen = _as_seen(states["observations"][0], agent)
            moment = Moment(screen, seen, policy, action, list(values), score, heat)
            yield draw(moment, agent.spec, plain)


def _as_seen(observation: Array, agent: Agent) -> Array:
    """The newest Atari frame, another picture as one of grey bytes, or a vector."""
    if agent.spec.game.kind.stacks_frames:
        return np.asarray(observation[-1])
    if not (axes := picture_axes(observation.shape)):
        return observation.ravel()
    picture = observation.transpose(axes)
    grey = picture.reshape(*picture.shape[:2], -1).mean(axis=2)
    return np.asarray(255 * (grey - grey.min()) / (np.ptp(grey) or 1), np.uint8)
