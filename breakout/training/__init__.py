"""Training. Start at `launch.py`. The algorithm itself is in `a3c/`."""
