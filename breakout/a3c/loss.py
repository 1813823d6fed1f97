"""What is minimised. Its arguments after `batch` are filled in from the settings of those names.

The default replaces this loss by `variants/clipped.py`. To train with this one: `--loss paper`.
"""

from collections.abc import Callable

from breakout.a3c.network import Outputs
from breakout.a3c.rollout import Batch
from breakout.runtime import tf

Result = tuple[tf.Tensor, dict[str, tf.Tensor]]  # The total, and named terms for the logs.
Loss = Callable[[Outputs, Batch], Result]
Reduction = Callable[[tf.Tensor], tf.Tensor]  # Over the steps. The paper's is a sum.


def paper_loss(
    outputs: Outputs, batch: Batch, value_weight: float, entropy_weight: float, reduction: Reduction
) -> Result:
    # S3: accumulate gradients of log pi(a_i | s_i) (R - V(s_i)). Good surprises get likelier.
    policy = -reduction(outputs.policy.log_probability(batch.actions) * batch.advantages)
    # S3: accumulate gradients of (R - V(s_i))^2. The critic learns to predict the return.
    value = reduction(tf.square(batch.returns - outputs.values))
    # From the paper's section 4: rewarding uncertainty keeps the agent exploring.
    entropy = reduction(outputs.policy.entropy())
    total = policy + value_weight * value - entropy_weight * entropy
    return total, {"policy_loss": policy, "value_loss": value}
