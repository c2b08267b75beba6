"""OpenMP's threads sleep while they wait, so that a busy neighbour cannot stall training."""

import os
import subprocess
import sys

import pytest

# Stops at the moment when torch would be loaded, which is when OpenMP reads its policy.
POLICY_AT_LOADING = """
import os, sys
def stop(event, arguments):
    if event == "import" and arguments[0] == "torch":
        print(os.environ.get("OMP_WAIT_POLICY"), flush=True)
        os._exit(0)
sys.addaudithook(stop)
"""


def output_of(program, **variables):
    environment = {name: value for name, value in os.environ.items() if "OMP_" not in name} | variables
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, check=True)
    return done.stdout.decode().strip()


@pytest.mark.parametrize(
    "statement",
    [
        "from truegain.trainer import train",
        "import truegain.trainer.model.hardware",
        "import truegain.synthgen.cli, truegain.synthgen.replacement.masked_lm",
    ],
)
def test_the_policy_is_passive_when_torch_is_loaded(statement):
    assert output_of(POLICY_AT_LOADING + statement) == "PASSIVE"


def test_the_users_policy_is_kept():
    program = POLICY_AT_LOADING + "from truegain.trainer import train"
    assert output_of(program, OMP_WAIT_POLICY="ACTIVE") == "ACTIVE"


# Processor time in which the threads had nothing to do: almost a second if they spin.
IDLE_TIME = """
import time, torch
from truegain.core.runtime.openmp import passive_waiting
values = torch.ones(2**17)
with passive_waiting():
    start = time.process_time()
    for _ in range(100):
        values.add_(1)
        time.sleep(0.01)
    print(time.process_time() - start)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs GNU OpenMP")
def test_threads_do_not_spin_though_torch_was_imported_first():
    assert float(output_of(IDLE_TIME)) < 0.15
