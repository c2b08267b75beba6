"""Running jobs in this process or on a Dask cluster. Everything that knows Dask is here."""

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, TypeVar
from uuid import uuid4

from truegain.core.errors import TruegainError
from truegain.core.runtime.console import notice

if TYPE_CHECKING:
    from distributed import Client, Future

Job = TypeVar("Job")
Result = TypeVar("Result")

# Enough for the other workers to stay busy behind one slow job, whose result must come first.
JOBS_PER_THREAD = 3
CONNECT_SECONDS = 10
# How soon workers that have come or gone are noticed.
_POLL_SECONDS = 1


def run_jobs(
    work: Callable[[Job], Result], jobs: Iterable[Job], *, scheduler: str | None = None
) -> Iterator[Result]:
    """`work(job)` for each job, in the jobs' order: in this process, or on the Dask scheduler at an address.

    On a cluster, `work`, jobs and results are pickled, and paths in them must be absolute. A job whose worker
    dies is run again, so it must be safe to repeat. What a job raises is raised here, in its turn. Closing
    the iterator cancels the jobs that have not begun; those that have begun run to their end.
    """
    if scheduler is None:
        yield from map(work, jobs)
        return
    with _connected(scheduler) as client:
        from distributed.protocol.pickle import dumps

        calls = enumerate(dumps(partial(work, job)) for job in jobs)
        pending: deque[Future[Result]] = deque()
        threads = None
        while True:
            before, threads = threads, _threads(client, scheduler)
            for index, call in islice(calls, max(0, JOBS_PER_THREAD * max(1, threads) - len(pending))):
                # As bytes, a job is not searched by Dask for tasks, and the scheduler imports none of it.
                task = partial(lambda call: pickle.loads(call)(), call)
                pending.append(client.submit(task, key=f"truegain-{uuid4().hex}", priority=-index))
            if not pending:
                return
            if threads == 0 and before != 0:
                notice(f"The Dask scheduler at {scheduler} has no workers. Waiting for one; Ctrl-C stops.")
            if _ends_soon(pending[0]):
                yield _result(pending.popleft(), scheduler)


def check_scheduler(scheduler: str | None) -> None:
    """Raise now, before other long work, what `run_jobs` would raise about this address."""
    if scheduler is not None:
        with _connected(scheduler):
            pass


@contextmanager
def _connected(scheduler: str) -> Iterator["Client"]:
    """A client, on whose closing the scheduler forgets its jobs."""
    try:
        from distributed import Client
    except ImportError:
        raise TruegainError(
            "--scheduler needs Dask. Install truegain's extra `cluster`, or the package `distributed`."
        ) from None
    try:
        _greet(scheduler)
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except ValueError:
        raise TruegainError(
            f'"{scheduler}" is not the address of a Dask scheduler. One looks like tcp://HOST:8786.'
        ) from None
    except (OSError, MemoryError):
        # Dask reads another kind of server's first bytes as the length of a message.
        raise TruegainError(
            f"No Dask scheduler answers at {scheduler}. Give the address that `dask scheduler` printed "
            'after "Scheduler at", which is not the dashboard\'s.'
        ) from None
    except (ImportError, RuntimeError, TypeError) as error:
        # Dask's refusals: a scheduler of another version, or TLS without certificates.
        raise TruegainError(f"The Dask scheduler at {scheduler} cannot be used: {error}") from None
    try:
        yield client
    finally:
        client.close()


def _greet(scheduler: str) -> None:
    """Dask's client would wait for ever on a port that is open and is not a scheduler's."""
    from distributed import Security
    from distributed.comm.addressing import get_address_host_port
    from distributed.comm.core import connect
    from distributed.utils import LoopRunner

    async def greet() -> None:
        await (await connect(scheduler, **Security().get_connection_args("client"))).close()

    if not 0 < get_address_host_port(scheduler)[1] < 2**16:
        raise ValueError
    LoopRunner().run_sync(greet, callback_timeout=CONNECT_SECONDS)


def _threads(client: "Client", scheduler: str) -> int:
    try:
        return sum(client.nthreads().values())
    except OSError:
        raise _lost(scheduler) from None


def _ends_soon(future: "Future[Result]") -> bool:
    try:
        future.exception(timeout=_POLL_SECONDS)
    except TimeoutError:
        return False
    return True


def _result(future: "Future[Result]", scheduler: str) -> Result:
    from distributed import KilledWorker

    try:
        return future.result()
    except KilledWorker as error:
        raise TruegainError(
            f"{error.allowed_failures + 1} Dask workers in turn died while running one job. The usual cause "
            "is too little memory or time for a worker: see their logs."
        ) from None
    except ImportError as error:
        raise TruegainError(
            f"A Dask worker cannot run the job: {error}. Start the workers from this command's environment."
        ) from None
    except CancelledError:
        raise _lost(scheduler) from None


def _lost(scheduler: str) -> TruegainError:
    return TruegainError(
        f"The Dask scheduler at {scheduler} has gone or dropped the jobs. Run the command again to go on."
    )
