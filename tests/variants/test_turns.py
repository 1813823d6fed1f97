import threading

from breakout.variants.turns import Turns
from tests.helpers import wait_until


def test_workers_get_their_turns_in_the_order_that_they_asked():
    turns, served, done = Turns(2), [], [threading.Event() for _ in range(5)]

    def work(index):
        turns.wait()
        served.append(index)
        done[index].wait()
        turns.leave()

    for index in range(5):
        threading.Thread(target=work, args=[index], daemon=True).start()
        wait_until(lambda index=index: len(turns._line) > index and len(served) > min(index, 1))
    assert served == [0, 1]
    for index in range(3):
        done[index].set()
        wait_until(lambda index=index: len(served) == index + 3)
    assert served == [0, 1, 2, 3, 4]
