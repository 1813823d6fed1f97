import threading

from breakout.training.pool import Turns
from tests.helpers import wait_until


def test_workers_get_their_turns_in_the_order_that_they_asked():
    turns, served = Turns(2), []

    def work(index):
        turns.take()
        served.append(index)

    for index in range(5):
        threading.Thread(target=work, args=[index], daemon=True).start()
        wait_until(lambda index=index: len(served) + len(turns._queue) == index + 1)
    assert served == [0, 1]
    for count in (3, 4, 5):
        turns.give_back()
        wait_until(lambda count=count: len(served) == count)
        assert len(turns._queue) == 5 - count
    assert served == [0, 1, 2, 3, 4]
