"""Imported by a fork server, so that the runs that a test kills need not each start from nothing.

It must not use polars, whose threads do not survive a fork.
"""

import truegain.synthgen.labelling  # noqa: F401
from truegain.synthgen.filters.screen import Screen
from truegain.synthgen.llm.client import Client
from truegain.synthgen.llm.cost import Price
from truegain.synthgen.settings import Settings

_URL = "http://127.0.0.1/v1"

Screen()
Price.listed("gpt-4o", _URL)
_ = Client(Settings(base_url=_URL)).sdk.chat.completions.with_raw_response
