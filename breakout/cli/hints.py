"""What to say about a flag that we lack. Most are another program's name for one of ours."""

from collections.abc import Collection

from breakout.errors import did_you_mean

# From Stable-Baselines3 and its zoo, CleanRL, OpenAI's baselines and other A3C programs.
_THEIRS = {
    "--game": "env env-id env-name environment gym-id rom task",
    "--preset": "algo alg algorithm",
    "--preset lstm": "lstm use-lstm recurrent",
    "--steps": "n-timesteps total-timesteps num-timesteps timesteps total-steps num-env-steps "
    "max-steps max-time-step max-global-steps",
    "--threads": "workers num-workers n-workers num-processes processes num-threads n-threads "
    "parallel-size",
    "--envs-per-thread": "n-envs num-envs num-env",
    "--t-max": "n-steps num-steps nsteps local-t-max tmax unroll-length update-freq",
    "--minibatches": "num-minibatches nminibatches num-mini-batch",
    "--learning-rate": "lr",
    "--schedule": "anneal-lr lr-schedule lrschedule use-linear-lr-decay",
    "--discount": "gamma discount-factor discounting",
    "--gae-lambda": "lam lambda tau gae",
    "--entropy-weight": "ent-coef entropy-coef entropy-beta entropy-cost entropy beta",
    "--value-weight": "vf-coef value-loss-coef value-coef baseline-cost",
    "--max-gradient-norm": "max-grad-norm grad-norm-clip clip-grad grad-clip",
    "--reward-clip": "clip-rewards clip-reward reward-clipping",
    "--life-terminal": "episodic-life terminal-on-life-loss",
    "--normalise": "normalize",
    "--no-normalise": "no-normalize",
    "--sticky": "repeat-action-probability sticky-actions",
    "--max-game-steps": "max-episode-length max-episode-steps",
    "--run-dir": "log-dir logdir log-folder save-dir save-path output-dir tensorboard-log",
    "--name": "exp-name run-name experiment-name",
    "--init-from": "load load-model load-path trained-agent pretrained",
    "--device": "cuda gpu no-cuda use-gpu gpu-ids",
    "--watch": "render",
    "--eval-video": "capture-video",
    "--video": "capture-video record",
    "--greedy": "deterministic",
    "--episodes": "n-episodes num-episodes n-eval-episodes eval-episodes",
}
# These have no flag here that takes the same number.
_OTHERWISE = {
    "batch-size": "A batch has envs-per-thread x t-max / minibatches steps, so set those.",
    "save-freq save-interval": "A run saves by time: --checkpoint-seconds is not in steps.",
    "eval-freq eval-interval": "--eval-every counts the steps of all games together.",
}


def hint(flag: str, flags: Collection[str]) -> str:
    """A sentence for an unknown `flag`, given those of the command."""
    name = flag.lstrip("-").lower().replace("_", "-")
    if f"--{name}" in flags:
        return f" Write it as --{name}."
    for theirs, sentence in _OTHERWISE.items():
        if name in theirs.split() and "--t-max" in flags:
            return f" {sentence}"
    for ours, theirs in _THEIRS.items():
        if name in theirs.split() and ours.split()[0] in flags:
            return f" Here that is {ours}."
    return did_you_mean(f"--{name}", flags, cutoff=0.8)
