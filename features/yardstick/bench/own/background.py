"""Tasks in the background: how soon their end wakes the parent, and what their output costs."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

from ..acp import Failure
from ..plays import Play
from ..rig import Rig
from ..script import Step, child_prompt, user_prompt
from ..wire import ToolUse
from ..workloads import Samples, Session, Workload, greeted

FLOOD_BYTES = 10**9
FLOOD_LINE = "One more line of a build log that is far too long for anyone to read."
FLOOD_TIMEOUT_SECONDS = 3600  # so that a slow foreground command is not moved to the background
IDLE_SECONDS = 0.1


async def wake(rig: Rig) -> Samples:
    """Two children end in turn. The first has a running sibling, so its news waits for a batch."""
    holds = {child: asyncio.Event() for child in ("batched", "alone")}
    spawns = []
    for child, hold in holds.items():
        # The report names the part that the woken parent plays.
        rig.script.add(child, [Step(chunks=[user_prompt(f"after{child}")], hold=hold)])
        rig.script.add(f"after{child}", [Step(chunks=[f"YS-WOKEN-{child}."])])
        spawn = rig.profile.spawn(child_prompt(child), f"Task {child}")
        spawns.append(ToolUse(spawn.name, {**spawn.arguments, "background": True}))
    rig.script.add("parent", [Step(calls=spawns), Step(chunks=["YS-STARTED."])])

    async with greeted(rig) as session:
        await _prompt(session, "parent", "YS-STARTED.")
        for child, hold in holds.items():
            await asyncio.sleep(IDLE_SECONDS)
            woken = session.agent.client.watch(f"YS-WOKEN-{child}.")
            ended_at = time.perf_counter()
            hold.set()
            await woken
            requested_at = rig.script.first(f"after{child}").at
            session.samples[f"wake/{child}_ms"] = (requested_at - ended_at) * 1e3
        await asyncio.sleep(IDLE_SECONDS)

    _check_played_once(session)
    for child in holds:
        if rig.script.log[-1].body.count(user_prompt(f"after{child}").encode()) != 1:
            raise Failure(f"the report of {child} did not reach the parent exactly once")
    return session.samples


async def flood(rig: Rig) -> Samples:
    """Each way has its own process, since a high-water mark never falls."""
    foreground = await _flood(rig.another("foreground"), background=False)
    return foreground | await _flood(rig, background=True)


async def _flood(rig: Rig, *, background: bool) -> Samples:
    # Only the last line of the output names the closing part: the command does not spell it out.
    line = f"yes '{FLOOD_LINE}' | head -c {FLOOD_BYTES} && printf '\\n{user_prompt('%s')}' drained"
    arguments = {
        "command": line.replace("YS-", "YS''-"),
        "background": background,
        "timeout_seconds": FLOOD_TIMEOUT_SECONDS,
    }
    started = [Step(chunks=["YS-STARTED."])] if background else []
    rig.script.add("flood", [Step(calls=[ToolUse("run_command", arguments)]), *started])
    rig.script.add("drained", [Step(chunks=["YS-DRAINED."])])

    async with greeted(rig) as session:
        tree = session.agent.tree
        memory, disk = tree.root_peak_rss(), _bytes_in(rig.home, rig.tmp)
        drained, began = session.agent.client.watch("YS-DRAINED."), time.perf_counter()
        await _prompt(session, "flood", "YS-STARTED." if background else "YS-DRAINED.")
        measured = {
            "wall_ms": (await drained - began) * 1e3,
            "rss_growth_mib": (tree.root_peak_rss() - memory) / 2**20,
            "disk_mib": (_bytes_in(rig.home, rig.tmp) - disk) / 2**20,
        }
    _check_played_once(session)
    way = "background" if background else "foreground"
    return {f"flood/{way}_{metric}": value for metric, value in measured.items()}


async def _prompt(session: Session, part: str, expected: str) -> None:
    result = await session.agent.client.prompt(session.id, user_prompt(part))
    session.check(result, Play(part, expected))


def _check_played_once(session: Session) -> None:
    session.script.check()
    steps = [(exchange.part, exchange.step) for exchange in session.script.log]
    if len(steps) != len(set(steps)):
        raise Failure(f"the model was asked again with nothing new: {steps}")


def _bytes_in(*folders: Path) -> int:
    total = 0
    for path in (path for folder in folders for path in folder.rglob("*")):
        with suppress(FileNotFoundError):  # a temporary file, renamed since it was listed
            total += path.stat().st_size if path.is_file() else 0
    return total


WORKLOADS: dict[str, Workload] = {"wake": wake, "flood": flood}
