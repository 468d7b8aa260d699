import queue
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from skysift.core.progress import Progressed
from skysift.jobs.worker import Failed, Finished, Stopped, Worker

JOBS = """
import os
from skysift.core.errors import InputError

def echo(greeting, *, progress):
    progress.update("Waiting", 0, 1)
    return greeting + progress.inbox.get()

def refuse(*, progress):
    raise InputError("a.jpg: no good")

def divide(*, progress):
    return 1 / 0

def crash(*, progress):
    os._exit(9)
"""
PARENT = """
import time
from skysift.jobs.worker import Worker
worker = Worker("some_jobs:echo", "", listener=lambda event: print(worker.process.pid, flush=True))
time.sleep(600)
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    Path(tmp_path, "some_jobs.py").write_text(JOBS)
    monkeypatch.syspath_prepend(tmp_path)
    events = queue.Queue()
    return lambda name, *arguments: (Worker(f"some_jobs:{name}", *arguments, listener=events.put), events.get)


def test_worker_reports_hears_and_returns(start):
    worker, next_event = start("echo", "hello ")
    worker.send("there")
    assert [next_event(), next_event()] == [Progressed("Waiting", 0, 1, None), Finished("hello there")]


def test_cancelled_worker_is_gone(start):
    worker, next_event = start("echo", "")
    next_event()
    worker.cancel()
    assert next_event() == Stopped()
    assert not worker.process.is_alive()


def test_users_mistake_is_a_plain_message_and_our_fault_carries_details(start):
    assert start("refuse")[1]() == Failed("a.jpg: no good")
    assert "ZeroDivisionError" in start("divide")[1]().details


def test_crash_is_a_failure(start):
    assert "code 9" in start("crash")[1]().message


def test_worker_ends_when_its_parent_is_killed(start, tmp_path):
    with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE, cwd=tmp_path) as parent:
        assert psutil.pid_exists(int(parent.stdout.readline()))
        parent.kill()
        # The worker shares the pipe, so this times out unless it has gone too.
        assert parent.communicate(timeout=60)[0] == b""
