"""A `coddy serve` on loopback, and the ways to reach it."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from http.client import HTTPResponse
from io import BytesIO
from socket import socket
from typing import cast
from urllib.parse import urlsplit

from ..acp import Failure
from ..plays import Play
from ..proctree import ProcessTree
from ..rig import Rig
from ..wire import Json

TOKEN = "yardstick-token"
READ_BYTES = 2**20


class Response:
    """Kept as raw bytes, and parsed after the clock has stopped."""

    def __init__(self, reader: asyncio.StreamReader) -> None:
        self._reader = reader
        self._raw = bytearray()

    async def until(self, text: str) -> float:
        """Reads until `text` has come, and gives the time."""
        while text.encode() not in self._raw:
            if not await self._read():
                raise Failure(f"the response ended without {text}: {bytes(self._raw[-200:])!r}")
        return time.perf_counter()

    async def end(self) -> float:
        while await self._read():
            pass
        return time.perf_counter()

    def body(self) -> str:
        parsed = HTTPResponse(cast(socket, self))
        parsed.begin()
        body = parsed.read().decode()
        if parsed.status >= 300:
            raise Failure(f"the host answered {parsed.status}: {body[:200]}")
        return body

    def said(self, stop_reason: str = "end_turn") -> str:
        """The text of a streamed turn, which must have ended for that reason."""
        frames = [line[6:] for line in self.body().splitlines() if line.startswith("data: ")]
        if frames[-1:] != ["[DONE]"] or f'"{stop_reason}"' not in frames[-2]:
            raise Failure(f"the stream did not end with {stop_reason}: {frames[-3:]}")
        choices = (each for frame in frames[:-1] for each in json.loads(frame).get("choices", ()))
        return "".join(choice["delta"].get("content") or "" for choice in choices)

    def makefile(self, _mode: str) -> BytesIO:
        """All that `HTTPResponse` needs of a socket."""
        return BytesIO(self._raw)

    async def _read(self) -> bool:
        self._raw += (piece := await self._reader.read(READ_BYTES))
        return bool(piece)


@dataclass(frozen=True)
class Host:
    url: str
    tree: ProcessTree
    laptop: Rig  # its agent is `coddy acp --remote`, and it shares the host's script and workspace

    @asynccontextmanager
    async def request(
        self, route: str, body: Json | None = None, session: str | None = None
    ) -> AsyncIterator[Response]:
        """Sends a route such as "GET /health". Leaving the block hangs up."""
        address, content = urlsplit(self.url), json.dumps(body) if body else ""
        head = [
            f"{route} HTTP/1.1",
            f"Host: {address.netloc}",
            f"Authorization: Bearer {TOKEN}",
            f"Content-Length: {len(content)}",
            "Connection: close",
            *([f"X-Coddy-Session-ID: {session}"] if session else []),
        ]
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        try:
            writer.write("\r\n".join([*head, "", content]).encode())
            yield Response(reader)
        finally:
            writer.close()

    @asynccontextmanager
    async def turn(self, session: str, play: Play) -> AsyncIterator[Response]:
        body = {"model": "agent", "input": play.prompt, "stream": True}
        async with self.request("POST /v1/responses", body, session) as response:
            yield response

    async def fetch(self, route: str) -> str:
        async with self.request(route) as response:
            await response.end()
        return response.body()


def remote_flags(url: str) -> list[str]:
    return [f"--remote={url}", f"--remote-token={TOKEN}"]


@asynccontextmanager
async def hosted(rig: Rig) -> AsyncIterator[Host]:
    command = [rig.profile.command[0], "serve", "--port=0", f"--auth-token={TOKEN}"]
    async with rig.model() as env, rig.process(command, env) as host:
        if not (first_line := await host.stdout.readline()):
            raise Failure("the host did not start")
        url = first_line.decode().split()[-1]
        laptop = rig.another("laptop")
        bridge = [*rig.profile.command, *remote_flags(url)]
        laptop.profile = replace(rig.profile, command=bridge, files={})
        laptop.script, laptop.work = rig.script, rig.work
        yield Host(url, host.tree, laptop)
