"""The one thread pool, and the limit on BLAS's threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_info, threadpool_limits

from planted._data.threads import THREADS, Task, serial_blas


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_tasks_that_wait_for_their_own_tasks_do_not_block_the_pool():
    everyone = threading.Barrier(THREADS)

    def outer(number):
        everyone.wait(60)
        return Task(abs, -number).result()

    tasks = [Task(outer, number) for number in range(THREADS)]
    assert [task.result() for task in tasks] == list(range(THREADS))


def test_blas_gets_its_threads_back_when_the_first_of_two_calls_ends_first():
    first_in, second_in = threading.Event(), threading.Event()

    def first():
        with serial_blas():
            first_in.set()
            second_in.wait(60)
            return blas_threads()

    def set_elsewhere(limits):
        """On a thread that ends, since threadpoolctl reserves BLAS for the last to limit it."""
        with ThreadPoolExecutor(1) as other:
            return other.submit(threadpool_limits, limits, "blas").result()

    original = set_elsewhere(2)
    try:
        before = blas_threads()
        with ThreadPoolExecutor(1) as pool:
            started = pool.submit(first)
            first_in.wait(60)
            with serial_blas():
                second_in.set()
                assert started.result() == {1}
        assert blas_threads() == before
    finally:
        with ThreadPoolExecutor(1) as other:
            other.submit(original.restore_original_limits).result()
