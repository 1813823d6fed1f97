from breakout.cli import run

run()
