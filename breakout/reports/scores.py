"""Scores as text, how sure we are of their mean, and what they are worth."""

import math
import statistics

HUMAN_SCORE, RANDOM_SCORE = 30.5, 1.7  # On Breakout, as published.


def format_score(score: float, extra_digits: int = 0) -> str:
    """At least three significant digits and one decimal: 0.655, 21.5, 323.1, 1.23e-05."""
    if score == 0:
        return "0.0"
    if not 1e-3 <= abs(score) < 1e6:
        return f"{score:.{2 + extra_digits}e}"
    decimals = max(1, 2 - math.floor(math.log10(abs(score))))
    return f"{score:.{decimals + extra_digits}f}"


def format_interval(low: float, high: float) -> str:
    """With as many digits as it takes to tell the ends apart."""
    for extra_digits in range(7):
        ends = format_score(low, extra_digits), format_score(high, extra_digits)
        if float(ends[0]) != float(ends[1]):
            return " to ".join(ends)
    return f"{format_score(low)} to {format_score(high)}"


def confidence_interval(scores: list[float]) -> tuple[float, float] | None:
    """Student's 95% interval for the mean."""
    from scipy.special import stdtrit  # noqa: PLC0415 - slow to load, and the console needs none.

    if len(scores) < 2:
        return None
    error = statistics.stdev(scores) / math.sqrt(len(scores))
    margin = float(stdtrit(len(scores) - 1, 0.975)) * error
    return statistics.fmean(scores) - margin, statistics.fmean(scores) + margin


def usual_mark(game: str | None) -> float | None:
    """The human score on Breakout, or the score at which Gymnasium calls a task solved."""
    import gymnasium  # noqa: PLC0415 - `--help` must not wait for it.

    if game == "breakout":
        return HUMAN_SCORE
    spec = gymnasium.registry.get(str(game))
    return spec.reward_threshold if spec else None


def beside_yardsticks(score: float | None, random_score: float | None, mark: float | None) -> str:
    """Sentences that say what a score is worth, or nothing if no yardstick is known."""
    sentences = []
    if score is not None and random_score is not None:
        verdict = "beats" if score > random_score else "does not beat"
        sentences.append(f"This {verdict} random play, which scores {format_score(random_score)}.")
    if score is not None and mark is not None:
        verdict = "reaches" if score >= mark else "is below"
        sentences.append(f"It {verdict} the task's mark of {mark:g}.")
    return " ".join(sentences)
