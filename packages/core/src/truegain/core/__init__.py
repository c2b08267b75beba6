"""The truegain contract, label sets and splits, and what the tools share.

Import from the modules, such as `truegain.core.corpus`. This file stays empty so that `--help` is quick.
"""
