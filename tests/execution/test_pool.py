import contextlib
import functools
import os
import pickle
import resource
import signal
import sys
import time

import cloudpickle
import psutil
import pytest

from evalkit.execution.pool import Pool


@pytest.fixture
def pool():
    with contextlib.closing(Pool()) as made:
        yield made


def call(pool, function):
    return pickle.loads(pool.call(cloudpickle.dumps((lambda _: function(), None))))


def test_a_worker_starts_with_what_was_preloaded(pool):
    pool.preload(functools.partial(__import__, "colorsys"))
    assert call(pool, lambda: ("colorsys" in sys.modules, os.getpgid(0) == os.getpid())) == (True, True)


@pytest.mark.parametrize("faulty", [functools.partial(int, "x"), functools.partial(os._exit, 1)])
def test_a_failed_preload_costs_no_task(pool, faulty):
    pool.preload(faulty)
    assert call(pool, lambda: 7) == 7


def test_work_goes_on_without_the_template_and_then_without_its_worker(pool):
    worker, template = call(pool, lambda: (os.getpid(), os.getppid()))
    os.kill(template, signal.SIGKILL)
    assert call(pool, lambda: time.sleep(0.3) or os.getpid()) == worker
    os.kill(worker, signal.SIGKILL)
    assert call(pool, os.getpid) not in (worker, template)


def test_closing_leaves_no_process_and_counts_their_time(pool):
    def work():
        while time.process_time() < 0.5:
            pass
        return os.getpid(), os.getppid()

    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    pids = call(pool, work)
    pool.close()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert not any(map(psutil.pid_exists, pids))
    assert after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime >= 0.5
