"""What the chapter's game pays an agent that only ever presses one button, over its 30 starts.

python -m benchmarks.one_action
"""

import statistics

import breakout
from breakout.games.spec import STARTS
from breakout.games.textbook import Textbook


def mean_score(agent: "breakout.Agent", action: int) -> float:
    env, scores = agent.make_env(idle_steps=3000), []
    for game in range(STARTS):
        env.reset(seed=None if game else 0)
        score, over = 0.0, False
        while not over:
            _, reward, terminated, truncated, _ = env.step(action)
            score, over = score + float(reward), terminated or truncated
        scores.append(score)
    return statistics.fmean(scores)


if __name__ == "__main__":
    agent = breakout.load_agent("models/textbook.keras")  # Only its game is used.
    for action, name in enumerate(Textbook.actions.names):
        print(f"{name}: {mean_score(agent, action):.1f}")
