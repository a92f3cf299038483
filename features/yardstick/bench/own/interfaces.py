"""The ways to have coddy run a turn. Each yields a function that plays, checks and measures one."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ..acp import Failure
from ..plays import Play
from ..proctree import ProcessTree, reaped_cpu
from ..profiles import CODDY_CONFIG_FILE
from ..rig import Rig
from ..workloads import check_stop
from .host import hosted

TLS = Path(__file__).parents[3] / "fixtures/tls"
CERTIFICATE, KEY = TLS / "cert.pem", TLS / "key.pem"
FIRST_CHUNK = 7  # no reply of a play starts with a shorter chunk
PRINT_SAMPLE_SECONDS = 0.005


@dataclass(frozen=True)
class Cost:
    """In seconds and bytes, for the client and the host together."""

    first_token: float
    wall: float
    cpu: float
    rss: int


Turn = Callable[[Play], Awaitable[Cost]]
Interface = Callable[[Rig], AbstractAsyncContextManager[Turn]]


class Meter:
    def __init__(self, *trees: ProcessTree) -> None:
        self._trees = trees
        self._cpu_before = self._cpu()
        self._began = time.perf_counter()

    def stop(self, first_token_at: float) -> Cost:
        wall, cpu = time.perf_counter() - self._began, self._cpu() - self._cpu_before
        rss = sum(tree.peak_rss() for tree in self._trees)
        return Cost(first_token_at - self._began, wall, cpu, rss)

    def _cpu(self) -> float:
        return sum(tree.cpu() for tree in self._trees)


@asynccontextmanager
async def stdio(rig: Rig, *behind: ProcessTree) -> AsyncIterator[Turn]:
    async with rig.agent() as agent:
        client = agent.client
        await client.initialize()
        session = await client.new_session(rig.work)

        async def turn(play: Play) -> Cost:
            first_token = client.watch(play.reply[:FIRST_CHUNK])
            meter = Meter(agent.tree, *behind)
            check_stop(await client.prompt(session, play.prompt))
            if not first_token.done():
                raise Failure(f"no reply; the text ends {client.said(session)[-120:]!r}")
            cost = meter.stop(first_token.result())
            play.check(client.said(session))
            return cost

        yield turn


@asynccontextmanager
async def https_model(rig: Rig) -> AsyncIterator[Turn]:
    _trust_the_certificate(rig)
    rig.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    rig.tls.load_cert_chain(CERTIFICATE, KEY)
    async with stdio(rig) as turn:
        yield turn


@asynccontextmanager
async def remote(rig: Rig) -> AsyncIterator[Turn]:
    async with hosted(rig) as host, stdio(host.laptop, host.tree) as turn:
        yield turn


@asynccontextmanager
async def https_host(rig: Rig) -> AsyncIterator[Turn]:
    _trust_the_certificate(rig)
    config = rig.profile.files[CODDY_CONFIG_FILE]
    config += f"httpserver: {{tls: {{cert: '{CERTIFICATE}', key: '{KEY}'}}}}\n"
    rig.profile = replace(rig.profile, files={CODDY_CONFIG_FILE: config})
    async with remote(rig) as turn:
        yield turn


@asynccontextmanager
async def rest(rig: Rig, prefix: str = "own_") -> AsyncIterator[Turn]:
    async with hosted(rig) as host:
        session = f"{prefix}{time.time_ns():024x}"

        async def turn(play: Play) -> Cost:
            meter = Meter(host.tree)
            async with host.turn(session, play) as response:
                first_token_at = await response.until(play.reply[:FIRST_CHUNK])
                await response.end()
                cost = meter.stop(first_token_at)
            play.check(response.said())
            return cost

        yield turn


@asynccontextmanager
async def print_mode(rig: Rig) -> AsyncIterator[Turn]:
    """Each turn is a whole process."""
    async with rig.model() as env:

        async def turn(play: Play) -> Cost:
            cpu = reaped_cpu()
            command = [rig.profile.command[0], *play.flags, "-p", play.prompt]
            async with rig.process(command, env) as process:
                sampler = asyncio.create_task(process.tree.sample_forever(PRINT_SAMPLE_SECONDS))
                printed = await process.stdout.read(1)
                first_token = time.perf_counter() - process.spawned_at
                printed += await process.output()
                wall = time.perf_counter() - process.spawned_at
                sampler.cancel()
            play.check(printed.decode())
            return Cost(first_token, wall, reaped_cpu() - cpu, process.tree.peak_rss())

        yield turn


def _trust_the_certificate(rig: Rig) -> None:
    """Beside the system's roots, because reading those is part of a real first request."""
    system = ssl.get_default_verify_paths().cafile
    roots = rig.tmp / "roots.pem"
    roots.write_bytes((Path(system).read_bytes() if system else b"") + CERTIFICATE.read_bytes())
    rig.profile = replace(rig.profile, env={**rig.profile.env, "SSL_CERT_FILE": str(roots)})


INTERFACES: dict[str, Interface] = {
    "stdio": stdio,
    "https-model": https_model,
    "remote": remote,
    "https-host": https_host,
    "rest": rest,
    "print": print_mode,
}
