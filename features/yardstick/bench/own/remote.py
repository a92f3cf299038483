"""Children that another coddy runs: what they add to their transport, in time, bytes and memory."""

import json
import shlex
import statistics
import time
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from itertools import cycle

from ..profiles import CODDY_CONFIG_FILE, with_runners
from ..rig import Rig
from ..script import Step
from ..wire import ToolUse
from ..workloads import Samples, Session, Workload, greeted
from .crowd import all_at_once
from .host import TOKEN, hosted
from .trees import commit_tree, write_tree
from .worktree import FILES, delegate

REPEATS, SMALL, CROWD, HOSTS = 9, 100, 1_000, 10
EDITED = "crate0/module0/file0.rs"


async def child(row: str, files: int, rig: Rig) -> Samples:
    write_tree(rig, files, lambda n: f"fn item_{n}() {{}}\n" * 40)
    await commit_tree(rig)
    far, sent = rig.another("far"), rig.tmp / "sent"
    homes = [f"HOME={far.home}", f"CODDY_HOME={far.home}/.coddy"]
    command = ["env", *homes, *rig.profile.command]
    counted = ["sh", "-c", f"tee {shlex.quote(str(sent))} | {shlex.join(command)}"]
    far.script, far.profile = rig.script, replace(rig.profile, command=command)
    rig.profile = with_runners(
        rig.profile,
        {"name": "far", "command": command, "remote": True},
        {"name": "counted", "command": counted, "remote": True},
    )

    async def after_edit(session: Session, part: str, runner: str) -> float:
        with (rig.work / EDITED).open("a") as file:
            file.write(f"// {part}\n")
        return await _read(session, part, runner, f"// {part}")

    transport = statistics.median([await _greeting(far) for _ in range(REPEATS)])
    async with far.model(), greeted(rig) as session:
        first = await _read(session, "first", "far", "item_0")
        same = [await _read(session, f"same{n}", "far", "item_0") for n in range(REPEATS)]
        edited = [await after_edit(session, f"edit{n}", "far") for n in range(REPEATS)]
        await after_edit(session, "counted", "counted")
    return {
        f"{row}/transport_ms": transport,
        f"{row}/first_ms": first - transport,
        f"{row}/added_ms": statistics.median(same) - transport,
        f"{row}/edited_ms": statistics.median(edited) - transport,
        f"{row}/sent_kib": sent.stat().st_size / 2**10,
    }


async def crowd(rig: Rig) -> Samples:
    (rig.work / "a.txt").write_text("one\n")
    await commit_tree(rig)
    # Only the parent is measured, and a thousand sandboxes would take most of the time.
    config = rig.profile.files[CODDY_CONFIG_FILE]
    config = config.replace("tools: {", "tools: {sandbox: {enable: false}, ")
    unsealed = replace(rig.profile, files={CODDY_CONFIG_FILE: config})
    names = [f"host{n}" for n in range(HOSTS)]
    async with AsyncExitStack() as stack:
        remotes = []
        for name in names:
            far = rig.another(name)
            far.profile, far.script = unsealed, rig.script
            host = await stack.enter_async_context(hosted(far))
            remotes.append({"name": name, "url": host.url, "token": TOKEN})
        entries = [{"name": name, "host": name, "max_concurrent": CROWD} for name in names]
        profile, local, turns = with_runners(rig.profile, *entries), rig.profile.spawn, cycle(names)

        def spawn(prompt: str, label: str) -> ToolUse:
            call = local(prompt, label)
            return replace(call, arguments={**call.arguments, "runner": next(turns)})

        listed = f"httpserver: {json.dumps({'remotes': remotes})}\n"
        files = {CODDY_CONFIG_FILE: profile.files[CODDY_CONFIG_FILE] + listed}
        rig.profile = replace(profile, files=files, spawn=spawn)
        async with rig.agent() as agent:
            return await all_at_once("remote-1000", rig, agent, agent.tree, chats=1, each=CROWD)


async def _greeting(rig: Rig) -> float:
    """The milliseconds from starting the agent to its answer to `initialize`."""
    async with rig.agent() as agent:
        await agent.client.initialize()
        return (time.perf_counter() - agent.spawned_at) * 1e3


async def _read(session: Session, part: str, runner: str, text: str) -> float:
    """The milliseconds from the spawn of a child that reads one file to its parent's next request."""
    read = Step(calls=[ToolUse("read", {"path": EDITED})])
    steps = [read, Step(chunks=["YS-APART."], expects=[text])]
    times = await delegate(session, part, steps, "worktree", runner=runner)
    return times[-1] - times[0]


WORKLOADS: dict[str, Workload] = {
    "remote-child": partial(child, "remote-child", SMALL),
    "remote-child-large": partial(child, "remote-child-large", FILES),
    "remote-1000": crowd,
}
