"""Training. Read `worker.py` first: it is the algorithm."""
