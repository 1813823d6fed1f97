"""`best.keras`. Only a score of the same kind as its own may replace it."""

import contextlib

from breakout.agent import Agent, load
from breakout.errors import InputError
from breakout.storage.agent_spec import Weights
from breakout.storage.loading import open_model
from breakout.training.plan import Plan


class Best:
    def __init__(self, plan: Plan, agent: Agent) -> None:
        self._folder, self._state = plan.folder, plan.state
        # The weights in the file, while no evaluation of this launch has scored them.
        self.unscored: Weights | None = None
        self._steps: int | None = None  # Those of the file.
        self._is_start = bool(plan.start and not plan.checkpoint)
        if self._is_start:
            self.unscored = agent.get_weights()
        elif self._folder.best.exists():
            with contextlib.suppress(InputError):  # A damaged one is worse than any.
                self.unscored = load(file := open_model(self._folder.best)).get_weights()
                self._steps = file.steps
                # A kill can leave the file newer than the checkpoint, so trust the file's score.
                self._state.best_score = (
                    self._state.best_score if file.score is None else file.score
                )
        if _shapes(self.unscored or {}) != _shapes(agent.get_weights()):
            self.unscored = self._state.best_score = None
        # Training scores choose only among agents that have nothing but a training score.
        has_evaluation = plan.settings.eval_every != 0 or self._state.evaluated_at
        self.training_chooses = not (self.unscored and has_evaluation)

    def keep_start(self, agent: Agent) -> None:
        """The model of `init_from` is the one to beat."""
        if self._is_start:
            self._keep(agent, 0, None)

    def note_training_score(self, score: float | None) -> None:
        if self._is_start and self._state.best_score is None and self.training_chooses:
            self._state.best_score = score  # The run's first games are nearly the start's own.

    def offer_by_training_score(self, agent: Agent, score: float | None) -> None:
        is_unknown = self._state.best_score is None and not self._is_start
        if self.training_chooses and (is_unknown or self._beats(score)):
            self._keep(agent, self._state.steps, score)
            self.unscored = agent.get_weights()

    def begin_evaluation(self, agent: Agent) -> Weights | None:
        """Returns the weights that it must score too, if any."""
        self.training_chooses = False
        # With no best so far, keep this one now: the run may stop before the evaluation ends.
        if not self.unscored and self._state.best_score is None:
            self._keep(agent, self._state.steps, None)
            self.unscored = agent.get_weights()
        return self.unscored

    def offer_by_evaluation(
        self, agent: Agent, steps: int, score: float, score_of_unscored: float | None
    ) -> None:
        """Leaves `agent` with other weights."""
        rival, self.unscored = self.unscored, None
        if rival and score_of_unscored is not None and score_of_unscored >= score:
            agent.set_weights(rival)  # It stays, and its file gets the score that kept it there.
            self._keep(agent, self._steps, score_of_unscored)
        elif rival or self._beats(score):
            self._keep(agent, steps, score)

    def _keep(self, agent: Agent, steps: int | None, score: float | None) -> None:
        agent.save(self._folder.best, steps, score)
        self._steps, self._state.best_score = steps, score

    def _beats(self, score: float | None) -> bool:
        best = self._state.best_score
        return score is not None and best is not None and score > best


def _shapes(weights: Weights) -> dict[str, tuple[int, ...]]:
    return {name: array.shape for name, array in weights.items()}
