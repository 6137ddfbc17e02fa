import asyncio
import inspect
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest


def count(session, name):
    return session.summary()[name]["count"]


def shortest_s(session, name):
    return session.summary()[name]["duration_s"]["min"]


def test_each_call_is_a_phase_even_in_recursion(session):
    @session.phase("factorial", units=2)
    def factorial(n):
        """Its own words."""
        return n * factorial(n - 1) if n else 1

    assert factorial(n=4) == 24
    assert (factorial.__name__, factorial.__doc__) == ("factorial", "Its own words.")
    assert (count(session, "factorial"), session.summary()["factorial"]["units"]) == (5, 10)


def test_calls_overlap_on_threads(session):
    everyone = threading.Barrier(4)
    meet = session.phase("meet")(lambda _: everyone.wait(30))
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(meet, range(4))) == [0, 1, 2, 3]
    assert count(session, "meet") == 4


def test_methods_and_the_bare_form(session):
    class Model:
        @session.phase
        def forward(self):
            return self

        @session.phase("static")
        @staticmethod
        def double(x):
            return 2 * x

    model = Model()
    assert (model.forward(), model.double(2)) == (model, 4)
    assert list(session.summary()) == ["forward", "static"]


def test_a_coroutine_is_measured_while_it_runs_or_until_cancelled(session):
    @session.phase("reply")
    async def reply(delay_s):
        return await asyncio.sleep(delay_s, "done")

    async def main():
        stuck = asyncio.create_task(reply(600))
        assert await reply(0.05) == "done"
        stuck.cancel()
        with pytest.raises(asyncio.CancelledError):
            await stuck

    assert inspect.iscoroutinefunction(reply)
    asyncio.run(main())
    assert count(session, "reply") == 2
    assert shortest_s(session, "reply") >= 0.04


def test_a_generator_is_measured_to_its_end(session):
    @session.phase("stream")
    def stream():
        sent = yield 1
        time.sleep(0.05)
        return sent

    assert inspect.isgeneratorfunction(stream)
    items = stream()
    assert next(items) == 1
    with pytest.raises(StopIteration, match="sent"):
        items.send("sent")
    assert shortest_s(session, "stream") >= 0.05

    abandoned = stream()
    next(abandoned)
    abandoned.close()
    assert count(session, "stream") == 2


def test_an_async_generator_relays_values_exceptions_and_closing(session, caplog):
    cleaned_up = []

    @session.phase("stream")
    async def stream():
        try:
            yield (yield 1)
        except KeyError:
            yield "caught"
        finally:
            await asyncio.sleep(0.02)
            cleaned_up.append(True)

    async def main():
        assert [item async for item in stream()] == [1, None]
        items = stream()
        assert await items.asend(None) == 1
        assert await items.asend("sent") == "sent"
        assert await items.athrow(KeyError()) == "caught"
        await items.aclose()
        left_for_shutdown = stream()
        await left_for_shutdown.asend(None)
        return left_for_shutdown

    assert inspect.isasyncgenfunction(stream)
    asyncio.run(main())
    assert len(cleaned_up) == count(session, "stream") == 3
    assert shortest_s(session, "stream") >= 0.01
    assert not caplog.records
