"""A3C as published: Mnih et al. (2016), algorithm S3. Start at `worker.py`.

Comments that begin with "S3:" quote its pseudocode. `training/launch.py` puts the parts together.
"""
