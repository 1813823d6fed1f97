"""Train, evaluate and play A3C agents. See `python run_a3c.py --help`."""

from breakout.cli import run

if __name__ == "__main__":
    run()
