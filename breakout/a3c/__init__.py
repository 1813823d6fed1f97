"""The algorithm. Read `network`, `worker`, `returns`, `losses`, `shared_model`."""
