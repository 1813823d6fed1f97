"""Training. Start at `train.py`. The algorithm itself is in `a3c/`."""
