"""The truegain contract, label sets and splits, and what the tools share.

Import from the modules, such as `truegain.core.corpus`. Nothing is gathered here, so that `--help` is quick.
"""

# It sets OpenMP's wait policy, which must happen before any tool imports torch.
import truegain.core.runtime.openmp  # noqa: F401
