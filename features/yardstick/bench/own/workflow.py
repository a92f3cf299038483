"""One workflow of 10,000 agents, which is killed during its last agent and resumed."""

import asyncio
import time
from dataclasses import replace
from typing import Any

from ..acp import Failure
from ..profiles import CODDY_CONFIG_FILE
from ..rig import Rig
from ..script import Exchange, Step, user_prompt
from ..wire import Json, ToolUse
from ..workloads import Samples, Workload, check_stop

AGENTS = 10_000
STRETCH = 1_000
# The marker is in two halves, or the parent's own request would pass for a child's.
SCRIPT = f"""export const meta = {{name: 'crowd', description: 'Ask about each item'}}
const ask = (part, n) => agent('Carry out task YS-' + 'CHILD-' + part + '. Item ' + n)
const reports = await pipeline([...Array({AGENTS - 1}).keys()], n => ask('item', n))
reports.push(await ask('last', 0))
return 'YS-COUNT-' + reports.filter(report => report === 'YS-REPORT.').length"""


async def workflow(rig: Rig) -> Samples:
    return await _killed_and_resumed("workflow-10000", rig, {})


async def workflow_tree(rig: Rig) -> Samples:
    return await _killed_and_resumed("workflow-10000-tree", rig, {"subagents": {}})


async def _killed_and_resumed(row: str, rig: Rig, capabilities: Json) -> Samples:
    config = rig.profile.files[CODDY_CONFIG_FILE]
    files = {CODDY_CONFIG_FILE: config.replace("max_concurrent: 1000", "max_concurrent: 16")}
    rig.profile = replace(rig.profile, files=files)
    script, last_asked, release = rig.script, asyncio.Event(), asyncio.Event()
    script.keeps_bodies = False
    script.add("run", [Step(calls=[ToolUse("run_workflow", {"script": SCRIPT})])])
    script.add("item", [Step(chunks=["YS-REPORT."])])
    script.add("last", [Step(chunks=["YS-REPORT."], hold=release)])
    finish = Step(chunks=["Done."], expects=[f"YS-COUNT-{AGENTS}"])
    script.add("resume", [Step(calls=[ToolUse("run_workflow", {"resume": "bg_1"})]), finish])

    def note_the_last(exchange: Exchange) -> None:
        if exchange.part == "last":
            last_asked.set()

    script.on_request = note_the_last
    async with rig.agent() as agent:
        await agent.client.initialize(capabilities)
        session = await agent.client.new_session(rig.work)
        cpu, began = agent.tree.cpu(), time.perf_counter()
        turn = agent.client.prompt(session, user_prompt("run"))
        waiting = asyncio.create_task(last_asked.wait())
        either: list[asyncio.Future[Any]] = [turn, waiting]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if turn.done():
            raise Failure(f"the turn ended after {len(script.log)} requests")
        turn.cancel()
        times = [exchange.at for exchange in script.log if exchange.part == "item"]
        samples = {
            f"{row}/wall_ms": (time.perf_counter() - began) * 1e3,
            f"{row}/cpu_ms": (agent.tree.cpu() - cpu) * 1e3,
            f"{row}/early_ms": (times[STRETCH] - times[0]) * 1e3 / STRETCH,
            f"{row}/late_ms": (times[-1] - times[-1 - STRETCH]) * 1e3 / STRETCH,
            f"{row}/rss_mib": agent.tree.root_peak_rss() / 2**20,
        }
    release.set()
    async with rig.agent() as agent:
        await agent.client.initialize(capabilities)
        began = time.perf_counter()
        place = {"sessionId": session, "cwd": str(rig.work), "mcpServers": []}
        await agent.client.request("session/load", place)
        check_stop(await agent.client.prompt(session, user_prompt("resume")))
        samples[f"{row}/resumed_ms"] = (time.perf_counter() - began) * 1e3
        samples[f"{row}/resumed_rss_mib"] = agent.tree.root_peak_rss() / 2**20
    script.check()
    asked = sum(exchange.part in ("item", "last") for exchange in script.log)
    if asked != AGENTS + 1:
        raise Failure(f"{AGENTS} agents, of which one was cut off, made {asked} requests")
    return samples


WORKLOADS: dict[str, Workload] = {"workflow-10000": workflow, "workflow-10000-tree": workflow_tree}
