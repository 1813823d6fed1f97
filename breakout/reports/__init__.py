"""Where a run's news goes: the console, TensorBoard, CSV files and plots."""
