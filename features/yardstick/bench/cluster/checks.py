"""What a user meets beside a workflow. Each check says what it saw, or raises `Failure`."""

import asyncio
import os
import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from ..acp import Failure
from ..script import Step, child_prompt, user_prompt
from ..wire import Json, ToolUse
from ..workloads import Session
from .site import eventually
from .user import User

TIME_LIMIT_SECONDS = 4
LINGER = ["sleep", "600"]
REPORT = [Step(chunks=["YS-REPORT."])]

Ending = Callable[[User, Session], Awaitable[None]]


async def hidden_checkout(user: User) -> str:
    rig = user.rig()
    look = ["find", str(user.site.near), "-maxdepth", "2"]
    file = str(rig.work / "shared")
    here, there = await user.site.run(*look), await user.site.run(*user.way.prefix, *look)
    if file not in here or str(rig.work) in there or str(rig.home) not in there:
        raise Failure(f"the far end sees {there}")
    return f"{rig.work} does not exist at the far end"


async def waits_in_queue(user: User) -> str:
    async with user.chat(user.rig()) as session:
        async with _full_node(user):
            await _queue(user, session, timeout_seconds=TIME_LIMIT_SECONDS)
            await asyncio.sleep(TIME_LIMIT_SECONDS + 1)
            await _has_status(user, session, "queued")
        await eventually(partial(_has_status, user, session, "succeeded"))
        await user.until_idle()
    return f"it was queued for longer than its limit of {TIME_LIMIT_SECONDS} s, and then succeeded"


async def ended_in_queue(end: Ending, user: User) -> str:
    async with user.chat(user.rig()) as session, _full_node(user):
        await _queue(user, session)
        await end(user, session)
        return f"no job and no process after {await user.until_idle(jobs=1):.1f} s"


async def ended_at_work(end: Ending, user: User) -> str:
    async def lingers() -> None:
        if LINGER not in user.machine.processes().values():
            raise Failure("the child's command has not started")

    async with user.chat(user.rig()) as session:
        call = ToolUse("run_command", {"command": " ".join(LINGER)})
        await _spawn(session, [Step(calls=[call]), *REPORT], background=True)
        await eventually(lingers)
        await end(user, session)
        return f"no job and no process after {await user.until_idle():.1f} s"


async def refused_at_once(user: User) -> str:
    async with user.chat(user.rig(["--immediate"])) as session, _full_node(user):
        await _spawn(session, REPORT)
        await _has_status(user, session, "failed")
        await user.until_idle(jobs=1)
    error = str(user.task(session).get("error"))
    if "Unable to allocate resources" not in error:
        raise Failure(f"the result does not give Slurm's reason: {error}")
    return error


async def nothing_left(user: User) -> str:
    """What a killed worker had is cleared by a later one, once it is ten seconds old."""

    async def after_one_more() -> None:
        async with user.chat(user.rig()) as session:
            await _spawn(session, REPORT)
            await _has_status(user, session, "succeeded")
            await user.until_idle()
        if left := user.leftovers():
            raise Failure(f"{len(left)} are left, such as {left[0]}")

    await eventually(after_one_more)
    return "no job, process, copy or temporary file at either end, and no session at the far one"


async def _stop(user: User, session: Session) -> None:
    await session.agent.client.prompt(session.id, "/stop bg_1")
    await eventually(partial(_has_status, user, session, "stopped"))


async def _kill_parent(_user: User, session: Session) -> None:
    os.kill(session.agent.tree.root, signal.SIGKILL)


async def _spawn(session: Session, steps: list[Step], **more: object) -> None:
    call: Json = {"agent": "general", "prompt": child_prompt("child"), "description": "Far"}
    session.script.add("child", steps)
    spawn = ToolUse("spawn_agent", {**call, "runner": "far", **more})
    session.script.add("spawn", [Step(calls=[spawn]), Step(chunks=["Done."])])
    await session.agent.client.prompt(session.id, user_prompt("spawn"))


async def _queue(user: User, session: Session, **more: object) -> None:
    await _spawn(session, REPORT, background=True, **more)
    await eventually(partial(_has_jobs, user, "PENDING", "RUNNING"))
    await _has_status(user, session, "queued")


async def _has_status(user: User, session: Session, status: str) -> None:
    if (task := user.task(session))["status"] != status:
        raise Failure(f"the child is {task['status']}, not {status}: {task.get('error')}")


async def _has_jobs(user: User, *states: str) -> None:
    if (found := sorted(await user.jobs())) != list(states):
        raise Failure(f"the queue holds {found}, not {list(states)}")


@asynccontextmanager
async def _full_node(user: User) -> AsyncIterator[None]:
    await user.site.run("salloc", "--exclusive", "--no-shell", "--job-name=other")
    try:
        yield
    finally:
        await user.site.run("scancel", "--name=other")


Check = Callable[[User], Awaitable[str]]
OF_A_QUEUE: dict[str, Check] = {
    "queue": waits_in_queue,
    "immediate": refused_at_once,
    "stop-queued": partial(ended_in_queue, _stop),
    "kill-parent-queued": partial(ended_in_queue, _kill_parent),
}
OF_ANY_WAY: dict[str, Check] = {
    "stop-running": partial(ended_at_work, _stop),
    "kill-parent-running": partial(ended_at_work, _kill_parent),
    "nothing-left": nothing_left,
}
