"""What scripts, notebooks and the command line call.

This is the door: each function checks its input, and only then loads TensorFlow.
"""
