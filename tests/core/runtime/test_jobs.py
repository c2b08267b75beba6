"""Jobs give the same results here and on a cluster, whatever happens to its workers."""

import os
import socket
import socketserver
import subprocess
import sys
import time
from pathlib import Path
from threading import Timer

import pytest

from tests.cluster import Cluster, wait_until
from truegain.core.errors import TruegainError
from truegain.core.reading.table import Ambiguous
from truegain.core.runtime import jobs
from truegain.core.runtime.jobs import check_scheduler, run_jobs


def test_without_a_scheduler_jobs_run_here_one_by_one_and_dask_is_not_imported():
    program = """
import sys
from truegain.core.runtime.jobs import check_scheduler, run_jobs
check_scheduler(None)
done = []
results = run_jobs(lambda job: done.append(job) or job * 2, [1, 2, 3])
assert (next(results), done) == (2, [1])
assert list(results) == [4, 6]
assert not {"dask", "distributed"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_results_come_in_order_from_both_workers_with_few_jobs_in_flight(cluster):
    drawn = []

    def work(job):
        time.sleep(0.3 if job == 0 else 0.01)
        return job, os.getpid()

    results = []
    for result in run_jobs(work, (drawn.append(job) or job for job in range(30)), scheduler=cluster.address):
        assert len(drawn) - len(results) <= 2 * jobs.JOBS_PER_THREAD
        results.append(result)
    assert [job for job, _ in results] == list(range(30))
    assert len({process for _, process in results} - {os.getpid()}) == 2
    # Dask would read the first as a task to run.
    odd = [(len, "abc"), {"a": [1, (2,)]}, None]
    assert list(run_jobs(lambda job: job, odd, scheduler=cluster.address)) == odd
    assert list(run_jobs(work, [], scheduler=cluster.address)) == []


def test_a_job_whose_worker_dies_is_run_again(cluster, tmp_path):
    def work(job):
        if job == 3 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return job

    assert list(run_jobs(work, range(8), scheduler=cluster.address)) == list(range(8))
    assert len(cluster.scheduler.workers) == 1


def test_a_job_that_kills_every_worker_is_given_up(cluster):
    cluster.scheduler.allowed_failures = 1
    with pytest.raises(TruegainError, match=r"2 Dask workers in turn died.*memory"):
        list(run_jobs(os._exit, [1], scheduler=cluster.address))


def test_what_a_job_raises_reaches_the_caller_as_itself_in_its_turn(cluster):
    def work(job):
        if job == "ambiguous":
            raise Ambiguous(Path("a.csv"), "two columns hold text", "--text-column")
        if job == "slow disk":
            raise TimeoutError(110, "Timed out", "a.csv")
        return __import__(job).__name__

    with pytest.raises(Ambiguous) as local:
        work("ambiguous")
    results = run_jobs(work, ["os", "ambiguous", "slow disk"], scheduler=cluster.address)
    assert next(results) == "os"
    with pytest.raises(Ambiguous) as remote:
        next(results)
    assert str(remote.value) == str(local.value)
    with pytest.raises(TimeoutError, match=r"a\.csv"):
        list(run_jobs(work, ["slow disk"], scheduler=cluster.address))
    with pytest.raises(TruegainError, match=r"worker cannot run the job: No module named 'absent'"):
        list(run_jobs(work, ["absent"], scheduler=cluster.address))


def test_jobs_that_have_not_begun_are_cancelled_when_the_caller_stops(cluster, tmp_path):
    def work(job):
        (tmp_path / f"{job}.begun").touch()
        while job and not (tmp_path / "go").exists():
            time.sleep(0.01)

    for _ in run_jobs(work, range(100), scheduler=cluster.address):
        assert len(cluster.scheduler.tasks) > 3
        break
    wait_until(lambda: not cluster.scheduler.tasks)
    time.sleep(0.3)
    (tmp_path / "go").touch()
    list(run_jobs(time.sleep, [0.1] * 4, scheduler=cluster.address))
    assert len(list(tmp_path.glob("*.begun"))) <= 3


def test_a_cluster_without_workers_is_waited_for_with_one_notice(tmp_path, capsys):
    with Cluster(tmp_path, workers=0) as cluster:
        check_scheduler(cluster.address)
        Timer(1, cluster.add_worker).start()
        assert list(run_jobs(abs, [-1, -2], scheduler=cluster.address)) == [1, 2]
    assert capsys.readouterr().err.count("has no workers") == 1


def test_a_scheduler_that_goes_away_gives_a_message(tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "CONNECT_SECONDS", 1)
    with Cluster(tmp_path, workers=0) as cluster:
        Timer(1.5, cluster.close).start()
        with pytest.raises(TruegainError, match="has gone"):
            list(run_jobs(abs, [-1], scheduler=cluster.address))


@pytest.mark.parametrize(
    "address", ["", "127.0.0.1", "http://127.0.0.1:8787", "tcp://127.0.0.1:port", "127.0.0.1:878600", "8786"]
)
def test_a_mistyped_address_is_refused(address):
    with pytest.raises(TruegainError, match="is not the address of a Dask scheduler"):
        check_scheduler(address)


@pytest.mark.parametrize("listening", [False, True])
def test_an_address_without_a_scheduler_is_named(monkeypatch, listening):
    monkeypatch.setattr(jobs, "CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listening:
            silent.listen()
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(TruegainError, match=f"No Dask scheduler answers at {address}"):
            check_scheduler(address)


def test_the_dashboards_port_is_not_taken_for_the_schedulers(tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "CONNECT_SECONDS", 0.5)
    with Cluster(tmp_path, workers=0) as cluster, pytest.raises(TruegainError, match="not the dashboard's"):
        check_scheduler(f"127.0.0.1:{cluster.scheduler.http_server.port}")


def test_another_kind_of_server_is_not_taken_for_a_scheduler():
    class Greeter(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.sendall(b"SSH-2.0-Loopback\r\n")
            self.request.recv(1000)

    with socketserver.TCPServer(("127.0.0.1", 0), Greeter) as server:
        Timer(0, server.handle_request).start()
        with pytest.raises(TruegainError, match="No Dask scheduler answers"):
            check_scheduler(f"127.0.0.1:{server.server_address[1]}")


def test_a_missing_dask_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(TruegainError, match="extra `cluster`"):
        check_scheduler("tcp://127.0.0.1:1")
