"""The same sums, sooner. With one thread, nothing here changes the result beyond rounding.

With several, whatever changes their timing also changes which weights each of them sees.
With BREAKOUT_SPEED=off in the environment, each function here does the plain thing.
"""

import os

ENABLED = os.environ.get("BREAKOUT_SPEED") != "off"
