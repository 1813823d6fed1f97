"""An agent's games as a stream of pictures, one per step."""

import collections
from collections.abc import Callable, Generator
from typing import Any

import numpy as np
import scipy

from breakout.agent import Agent
from breakout.games.actions import Controls, OneChoice
from breakout.games.batch import GameResult, Games
from breakout.games.spec import Array, numbered_game, picture_axes
from breakout.playback.panel import VALUE_HISTORY, Bars, Moment, draw
from breakout.playback.saliency import Saliency
from breakout.settings.rules import Rules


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
    spec, limits = rules.game_and_limits(agent.spec.game)
    for number in range(rules.episodes):
        seed, random = numbered_game(rules.seed, number, rules.picks_best)
        agent.spec.check_fits(game := Games(spec, np.array([seed]), limits, with_screen=True))
        values: collections.deque[float] = collections.deque(maxlen=VALUE_HISTORY)
        memory, ended = agent.blank_memory(1), list[GameResult]()
        while not ended:
            states, screen, score = game.states() | memory, game.screen(), float(game.scores[0])
            outputs = agent.outputs(states)
            heat = lens.heat(states) if lens else None
            policy = outputs.policy
            step = game.step(np.asarray(policy.mode() if rules.greedy else policy.sample(random)))
            memory = agent.remember(outputs, step.actions, step.rewards)
            if ended := step.results:
                on_game(ended[0])
                score = ended[0].score
            values.append(float(outputs.values[0]) / agent.spec.reward_scale)
            seen = _as_seen(states["observations"][0], agent)
            moment = Moment(
                screen,
                seen,
                _bars(outputs.policy, step.actions[0], agent),
                list(values),
                score,
                heat,
            )
            yield draw(moment, agent.spec, plain)


def _bars(policy: Any, action: Array, agent: Agent) -> Bars:
    actions = agent.spec.actions
    if isinstance(actions, Controls):
        names = tuple(f"{value:+.3g}" for value in np.ravel(actions.for_game(action)))
        return Bars("Controls, between their bounds", names, (np.clip(action, -1, 1) + 1) / 2, None)
    probabilities = scipy.special.softmax(policy.logits[0], axis=-1)
    if isinstance(actions, OneChoice):
        title = "Action probabilities (orange: played)"
        return Bars(title, actions.names, probabilities, int(action))
    names = tuple(map(str, np.ravel(actions.for_game(action))))
    played = probabilities[np.arange(len(action)), action]
    return Bars("Choices played, and their probabilities", names, played, None)


def _as_seen(observation: Array, agent: Agent) -> Array:
    """The newest Atari frame, another picture as one of grey bytes, or a vector."""
    if agent.spec.game.kind.stacks_frames:
        return np.asarray(observation[-1])
    if not (axes := picture_axes(observation.shape)):
        return observation.ravel()
    picture = observation.transpose(axes)
    grey = picture.reshape(*picture.shape[:2], -1).mean(axis=2)
    return np.asarray(255 * (grey - grey.min()) / (np.ptp(grey) or 1), np.uint8)
