"""Opening a session whose transcript has 50 MB, and going on with it."""

import time
from collections.abc import Callable
from functools import partial

from .. import plays
from ..acp import Failure
from ..plays import Play
from ..rig import Rig
from ..workloads import Samples, Session, Workload, greeted
from .listing import run_admin

TRANSCRIPT_BYTES = 50 * 10**6
# What the transcript is made of: the fewer bytes an event has, the more events there are.
SHAPES: dict[str, Callable[[Rig], Play]] = {
    "calls": partial(plays.tool_loop, rounds=20),
    "chunks": partial(plays.stream, count=500),
}


async def load(shape: str, rig: Rig) -> Samples:
    row, play = f"transcript-{shape}", SHAPES[shape](rig)
    session_id, turns = await _store(rig, play)
    async with rig.agent() as agent:
        client, session = agent.client, Session(agent, session_id, rig.script, {})
        await client.initialize()
        cpu, began = agent.tree.cpu(), time.perf_counter()
        params = {"sessionId": session_id, "cwd": str(rig.work), "mcpServers": []}
        await client.request("session/load", params)
        session.record("load", time.perf_counter() - began, cpu)
        _check_turns("the replay", client.said(session_id), play, turns)
        client.updates.clear()
        await session.turn("prompt", plays.greeting(rig))
        _check_turns("the next request", rig.script.log[-1].body.decode(), play, turns)
    async with rig.model() as env:
        began = time.perf_counter()
        exported = await run_admin(rig, env, "sessions", "export", session_id, "--format=md")
        session.samples["export/wall_ms"] = (time.perf_counter() - began) * 1e3
        _check_turns("the export", exported, play, turns)
    return {f"{row}/{key.replace('/', '_')}": value for key, value in session.samples.items()}


async def _store(rig: Rig, play: Play) -> tuple[str, int]:
    """Has coddy store one turn, and repeats its lines. Gives the session and its count of them."""
    async with greeted(rig) as session:
        file = rig.home / f".coddy/sessions/{session.id}/transcript.jsonl"
        before = file.stat().st_size
        await session.turn("stored", play)
        await session.agent.finish()
    turn = file.read_bytes()[before:]
    copies = TRANSCRIPT_BYTES // len(turn)
    with file.open("ab") as transcript:
        for n in range(copies):
            transcript.write(turn.replace(b"call_loop_", b"call_%04x_" % n))
    return session.id, 1 + copies


def _check_turns(what: str, text: str, play: Play, turns: int) -> None:
    if (found := text.count(play.reply.strip())) != turns:
        raise Failure(f"{what} has {found} of {turns} replies")


WORKLOADS: dict[str, Workload] = {f"transcript-{shape}": partial(load, shape) for shape in SHAPES}
