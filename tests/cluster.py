"""A Dask cluster on loopback whose workers can be killed for good."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from distributed import LocalCluster

ANY_PORT = "127.0.0.1:0"


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "what was awaited did not happen"
        time.sleep(0.02)
    return found


class Cluster:
    """The scheduler runs in this process. Each worker is a process in `folder`, where its log is too."""

    def __init__(self, folder, *, workers):
        self._folder = folder
        self._local = LocalCluster(
            n_workers=0, host="127.0.0.1", dashboard_address=ANY_PORT, scheduler_kwargs={"dashboard": False}
        )
        self.scheduler = self._local.scheduler
        self.address = self._local.scheduler_address
        self.workers = []
        for _ in range(workers):
            self.add_worker()

    def __enter__(self):
        try:
            wait_until(lambda: len(self.scheduler.running) == len(self.workers))
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        for worker in self.workers:
            worker.kill()
            worker.wait()
        self._local.close()

    def add_worker(self):
        name = len(self.workers)
        command = [sys.executable, "-m", "distributed.cli.dask_worker", self.address, f"--name={name}"]
        # A nanny would start a killed worker again.
        command += ["--nthreads=1", "--no-nanny", "--memory-limit=0", "--local-directory=."]
        command += ["--host=127.0.0.1", "--no-dashboard", f"--dashboard-address={ANY_PORT}"]
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent.parent)}
        with (self._folder / f"{name}.log").open("w") as log:
            worker = subprocess.Popen(command, cwd=self._folder, env=environment, stdout=log, stderr=log)
        self.workers.append(worker)

    def kill(self):
        """Wait until a worker has a job, and kill it."""
        busy = wait_until(lambda: [w for w in list(self.scheduler.workers.values()) if w.processing])
        worker = self.workers[int(busy[0].name)]
        worker.kill()
        worker.wait()

    @contextmanager
    def killing(self, *, when):
        """While the block runs, `kill` once `when()` is true. It is a failure if that does not happen."""
        ended = False

        def watch():
            wait_until(lambda: ended or when(), seconds=600)
            assert not ended, "the work ended before a worker could be killed"
            self.kill()

        with ThreadPoolExecutor(1) as pool:
            watcher = pool.submit(watch)
            try:
                yield
            finally:
                ended = True
        watcher.result()
