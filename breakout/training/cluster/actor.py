"""What Ray runs on each node: a mailbox between the driver and the worker's thread."""

import queue

from breakout.errors import DivergedError, describe
from breakout.threads import in_background
from breakout.training.cluster.messages import Failure, Job, Message, Reply
from breakout.training.open_games import action_random, open_games


class Actor:
    """Ray only lets the driver call the actor, so each call carries the reply to the last."""

    def __init__(self) -> None:
        self._requests: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[Reply] = queue.SimpleQueue()

    def placed(self) -> None:
        """Returns once Ray has found this actor a node."""

    def start(self, job: Job) -> Message:
        def work() -> None:
            try:
                key = job.launch, job.number
                games = in_background(
                    "games", lambda: open_games(job.settings, job.spec.game, *key)
                )
                # This process's door: TensorFlow loads while the games open.
                from breakout.training.cluster.remote import work_remotely  # noqa: PLC0415

                work_remotely(job, self._ask, games.result(), action_random(job.settings, *key))
            except Exception as error:
                self._requests.put(Failure(describe(error), isinstance(error, DivergedError)))

        in_background("worker", work)
        return self._requests.get()

    def exchange(self, reply: Reply) -> Message:
        self._replies.put(reply)
        return self._requests.get()

    def _ask(self, request: Message) -> Reply:
        self._requests.put(request)
        return self._replies.get()
