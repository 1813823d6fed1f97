"""The same sums, sooner. Nothing here changes what is computed, beyond rounding and scheduling.

With BREAKOUT_SPEED=off in the environment, each function here does the plain thing.
"""

import os

ENABLED = os.environ.get("BREAKOUT_SPEED") != "off"
