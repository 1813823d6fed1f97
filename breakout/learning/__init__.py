"""The mathematics: returns, losses and optimizers. No threads and no files."""
