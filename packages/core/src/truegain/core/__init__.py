"""The truegain contract, label sets and splits, and what the tools share.

Import from the modules, such as `truegain.core.corpus`. This file imports none, so that `--help` is quick.
"""

import os

# OpenMP reads this once, when torch is loaded. Its threads otherwise spin while they wait for each other,
# which makes training over ten times slower as soon as another program takes one of the cores.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
