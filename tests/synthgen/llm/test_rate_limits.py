import pytest

from tests.synthgen.loopback import Loopback
from truegain.synthgen import Settings, generate
from truegain.synthgen.llm import rate_limits
from truegain.synthgen.llm.rate_limits import Pacer


def test_stated_limits_are_kept_without_running_into_them(corpus, out):
    with Loopback(per_minute=3000, burst=0.2, latency=0.05) as server:
        generate(corpus, {"fear": 70}, out, settings=Settings(base_url=server.url, recipe="paper"))
    assert server.limited <= 10


def test_a_stray_error_keeps_the_window_and_a_rate_limit_narrows_it():
    pacer = Pacer(64, timeout=600)
    for _ in range(13):
        pacer.succeeded(pacer.start(1), {}, latency=1)
    pacer.failed(pacer.start(1), {}, limited=False, in_flight=39)
    assert (pacer.window, pacer.wait()) == (40, 0)
    together = [pacer.start(1) for _ in range(5)]
    for ticket in together:
        pacer.failed(ticket, {"retry-after": "7"}, limited=True, in_flight=39)
    assert (pacer.window, pacer.wait()) == (38, pytest.approx(7, abs=1))


def test_durations_are_read_as_servers_write_them():
    read = [rate_limits.seconds(text) for text in ("6m0s", "1.5s", "120ms", "7", "Wed, 21 Oct", None)]
    assert read == [360, 1.5, 0.12, 7, None, None]
