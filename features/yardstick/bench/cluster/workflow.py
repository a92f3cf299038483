"""One workflow of 50 children, run here and at the far end. Both must land the same tree."""

import asyncio
import os
import random
import signal
import time
from collections import Counter
from contextlib import suppress

from ..acp import Failure
from ..own.trees import commit_tree, git
from ..profiles import Profile
from ..rig import Rig
from ..script import Step, user_prompt
from ..wire import ToolUse
from ..workloads import Session, check_stop, greeted
from .site import Machine, Site
from .user import User

CHILDREN, KILLS = 50, 20
MEAN_SECONDS_BETWEEN_KILLS = 0.25
# Otherwise the last kills would all hit one child, and use up its tries.
FEWEST_WORKERS = 4
# The marker is in two halves, or the parent's own request would pass for a child's.
SCRIPT = """export const meta = {name: 'spread', description: 'Change each part'}
const ask = n => agent('Carry out task YS-' + 'CHILD-part' + n + '.', %s)
const reports = await parallel([...Array(%d).keys()].map(n => () => ask(n)))
const {landed} = await land()
return 'YS-COUNT-' + reports.filter((it, n) => it === `YS-REPORT-${n}.`).length + '-' + landed.length"""


class LocalRun:
    """The workflow with isolated children on this machine. It runs once, for all ways."""

    def __init__(self) -> None:
        self._tree: str | None = None

    async def tree(self, profile: Profile, site: Site) -> str:
        if self._tree is None:
            rig = Rig(profile, site.root / "local")
            await create_project(rig)
            async with greeted(rig) as session:
                await _run(session, "{isolation: 'worktree'}")
            self._tree = await _tree(rig, site)
        return self._tree


async def create_project(rig: Rig) -> None:
    for n in range(CHILDREN):
        (folder := rig.work / f"part{n}").mkdir()
        for name in ("log", "old", "gone"):
            (folder / name).write_text(f"{name} {n}\n")
    (rig.work / "shared").write_text("".join(f"line {n};\n" + "-\n" * 7 for n in range(CHILDREN)))
    await commit_tree(rig)
    (rig.work / "uncommitted").write_text("not in any commit\n")


async def under_fire(user: User, expected: str, seed: int) -> str:
    rig, began = user.rig(), time.monotonic()
    async with user.chat(rig) as session:
        killed: list[int] = []
        killer = asyncio.create_task(_kill(user.machine, random.Random(seed), killed))
        try:
            await _run(session, "{runner: 'far'}")
        finally:
            killer.cancel()
        took = time.monotonic() - began
        await user.until_idle()
    if (tree := await _tree(rig, user.site)) != expected:
        raise Failure(f"the tree is {tree}, and that of the local run {expected}")
    bundle = rig.home / ".coddy/sessions" / session.id
    lost = sum(it.read_text().count(" starts again: ") for it in bundle.rglob("transcript.jsonl"))
    starts = Counter(it.part for it in rig.script.log if it.step == 0)
    if not (at_work := starts.total() - len(starts)):
        raise Failure(f"none of {len(killed)} kills hit a child at work")
    return (
        f"{CHILDREN} children landed the local run's tree {tree[:12]} in {took:.0f} s; "
        f"{len(killed)} workers were killed, {lost} children started again, "
        f"{at_work} of them after they had begun"
    )


async def _run(session: Session, options: str) -> None:
    for n in range(CHILDREN):
        # The append would show if any part of a lost run were kept.
        line = (
            f"cd part{n} && cat ../uncommitted >> log && mv old new && rm gone && chmod +x new && "
            f"ln -s new link && printf '\\0\\377{n}' > binary && sleep 0.3 && echo ran-$((1 + 1))"
        )
        edit = {"path": "shared", "oldString": f"line {n};", "newString": f"changed {n};"}
        steps = [
            Step(calls=[ToolUse("run_command", {"command": line})]),
            Step(calls=[ToolUse("edit", edit)], expects=["ran-2"]),
            Step(chunks=[f"YS-REPORT-{n}."], pace=0.05),
        ]
        session.script.add(f"part{n}", steps)
    call = ToolUse("run_workflow", {"script": SCRIPT % (options, CHILDREN)})
    finish = Step(chunks=["Done."], expects=[f"YS-COUNT-{CHILDREN}-{CHILDREN}"])
    session.script.add("run", [Step(calls=[call]), finish])
    check_stop(await session.agent.client.prompt(session.id, user_prompt("run")))
    session.script.check()


async def _kill(machine: Machine, chance: random.Random, killed: list[int]) -> None:
    while len(killed) < KILLS:
        await asyncio.sleep(chance.uniform(0, 2 * MEAN_SECONDS_BETWEEN_KILLS))
        if len(workers := machine.workers()) >= FEWEST_WORKERS:
            with suppress(ProcessLookupError):
                os.kill(victim := chance.choice(workers), signal.SIGKILL)
                killed.append(victim)


async def _tree(rig: Rig, site: Site) -> str:
    await git(rig, "add", "--all", "--force")
    return await site.run("git", "-C", str(rig.work), "write-tree")
