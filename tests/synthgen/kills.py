"""Killing a run while its requests are in flight."""

import time


def kill_midway(child, server, *, requests, seconds):
    """Start the process, and kill it `seconds` after the server has seen that many further `requests`."""
    due = len(server.requests) + requests
    child.start()
    while len(server.requests) < due and child.is_alive():
        time.sleep(0.001)
    time.sleep(seconds)
    child.kill()
    child.join()
    assert child.exitcode == -9
