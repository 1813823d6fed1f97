"""What is kept on disk. Needs no TensorFlow, so that a wrong file is refused at once."""
