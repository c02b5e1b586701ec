"""Stop may come at any moment of a request."""

import asyncio

from tests.support.desk import until
from tests.support.scripted import Scripted, say


def still_open(server):
    return sum(connection.fileno() >= 0 for connection in server.connections)


async def test_no_moment_of_stopping_leaves_a_connection_behind(talk_to, connections):
    with Scripted(*[say("Hello there")] * 200) as server:
        talk = await talk_to(server)
        talk.add("user", "Hello")
        await connections.aclose()  # those that asked for the model's name

        async def listen():
            async for _ in talk.provider.stream(talk.request):
                pass

        for turns in range(60):
            listening = asyncio.ensure_future(listen())
            for _ in range(turns):
                await asyncio.sleep(0)
            listening.cancel()
            await asyncio.wait([listening])
        await listen()
        await until(lambda: still_open(server) == 1)
        made = len(server.connections)
        await listen()
        assert len(server.connections) == made
