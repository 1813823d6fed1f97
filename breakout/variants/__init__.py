"""A file for each departure from the paper. Each replaces one part of `a3c/`."""
