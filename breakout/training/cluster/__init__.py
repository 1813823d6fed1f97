"""Training on Ray. Nothing outside this folder imports it.

The driver keeps the shared model. Each actor runs the ordinary `Worker` on a local copy, and
a thread in the driver relays that actor's requests to the model.
"""
