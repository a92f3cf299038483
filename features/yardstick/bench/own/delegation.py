"""Delegating and rewinding through every interface, at a usual size and at ten times it."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import replace
from functools import partial

from .. import plays
from ..acp import Failure
from ..bills.play import ForkingScript
from ..plays import Play
from ..profiles import CODDY_CONFIG_FILE, with_runners
from ..rig import Rig
from ..script import Step, child_prompt
from ..wire import ToolUse
from ..workloads import Samples, Workload
from .interfaces import INTERFACES
from .trees import commit_tree, write_tree

FILES = 500
WAYS = ("stdio", "remote", "rest", "print")
DONE = Play("parent", "YS-ALL-DONE.")
# It adds a turn to the script, and afterwards checks what only the files can show.
Row = Callable[[Rig, list[str]], AbstractAsyncContextManager[None]]


@asynccontextmanager
async def forks(rig: Rig, names: list[str]) -> AsyncIterator[None]:
    rig.script = ForkingScript(rig.profile.wire)
    (rig.work / "spec.txt").write_text("A line that all need.\n" * 500 + "YS-SPEC\n")
    for name in names:
        rig.script.add(name, [Step(chunks=[plays.report(name)], expects=["YS-SPEC"])])
    read = Step(calls=[rig.profile.read(rig.work / "spec.txt")])
    _parent(rig, names, read, _spawns(names, fork=True))
    yield


@asynccontextmanager
async def questions(rig: Rig, names: list[str]) -> AsyncIterator[None]:
    ask = ToolUse("send_message", {"id": "parent", "message": "Which?", "wait": True})
    answers = []
    for number, name in enumerate(names, 1):
        rig.script.add(name, [Step(calls=[ask])])
        rig.script.add(f"then{name}", [Step(chunks=[plays.report(name)])])
        answer = {"resume": f"bg_{number}", "prompt": child_prompt(f"then{name}")}
        answers.append(ToolUse("spawn_agent", answer))
    _parent(rig, names, _spawns(names), Step(calls=answers))
    yield


@asynccontextmanager
async def workflow(rig: Rig, names: list[str]) -> AsyncIterator[None]:
    for name in names:
        rig.script.add(name, [Step(chunks=[plays.report(name)])])
    script = (
        "export const meta = {name: 'all', description: 'One agent for each'}\n"
        f"const said = await pipeline({[child_prompt(name) for name in names]}, it => agent(it))\n"
        "return said.every(Boolean) ? said.at(-1) : 'some failed'"
    )
    _parent(rig, names[-1:], Step(calls=[ToolUse("run_workflow", {"script": script})]))
    yield


@asynccontextmanager
async def landed(rig: Rig, names: list[str], **where: object) -> AsyncIterator[None]:
    write_tree(rig, FILES, lambda n: f"fn item_{n}() {{}}\n" * 40)
    await commit_tree(rig)
    for name in names:
        write = ToolUse("write", {"path": f"{name}.new", "content": "new\n"})
        rig.script.add(name, [Step(calls=[write]), Step(chunks=[plays.report(name)])])
    land = Step(calls=[ToolUse("land", {"check": "cat *.new"})])
    _parent(rig, names, _spawns(names, isolation="worktree", **where), land)
    yield
    if len(list(rig.work.glob("*.new"))) != len(names):
        raise Failure("not every child has landed")


@asynccontextmanager
async def runner(rig: Rig, names: list[str]) -> AsyncIterator[None]:
    far = rig.another("far")
    far.script, homes = rig.script, [f"HOME={far.home}", f"CODDY_HOME={far.home}/.coddy"]
    entry = {"name": "far", "command": ["env", *homes, *rig.profile.command], "remote": True}
    rig.profile = with_runners(rig.profile, entry)
    async with far.model(), landed(rig, names, runner="far"):
        yield


def _spawns(names: list[str], **more: object) -> Step:
    calls = [{"agent": "general", "prompt": child_prompt(name), **more} for name in names]
    return Step(calls=[ToolUse("spawn_agent", call) for call in calls])


def _parent(rig: Rig, reporters: list[str], *steps: Step) -> None:
    finish = Step(chunks=[DONE.reply], expects=list(map(plays.report, reporters)))
    rig.script.add(DONE.part, [*steps, finish])


class Rewind(Play):
    """coddy answers it, on stderr in print mode, so only the files are checked."""

    flags = ("--continue",)

    @property
    def prompt(self) -> str:
        return "/rewind"

    def check(self, said: str) -> None:
        pass


async def rewind(count: int, way: str, rig: Rig) -> Samples:
    _bypass(rig)
    write_tree(rig, FILES, lambda n: f"fn item_{n}() {{}}\n" * 40)
    await commit_tree(rig)
    writes = [ToolUse("write", {"path": f"{n}.new", "content": "new\n"}) for n in range(count)]
    _parent(rig, [], *(Step(calls=writes[at : at + 10]) for at in range(0, count, 10)))
    async with INTERFACES[way](rig) as turn:
        await turn(DONE)
        made = len(list(rig.work.glob("*.new")))
        cost = await turn(Rewind("rewind", "Took back"))
    if made != count or any(rig.work.glob("*.new")):
        raise Failure("the files were not made and taken back")
    return {f"rewind-{count}@{way}/wall_ms": cost.wall * 1e3}


def _bypass(rig: Rig) -> None:
    config = rig.profile.files[CODDY_CONFIG_FILE]
    config = config.replace("tools: {", "tools: {permission_mode: bypass, ")
    rig.profile = replace(rig.profile, files={CODDY_CONFIG_FILE: config})


async def cell(name: str, row: Row, count: int, way: str, rig: Rig) -> Samples:
    _bypass(rig)
    async with row(rig, plays.children(count)), INTERFACES[way](rig) as turn:
        await turn(plays.greeting(rig))
        cost = await turn(DONE)
    rig.script.check()
    return {f"{name}@{way}/wall_ms": cost.wall * 1e3}


ROWS: dict[str, tuple[Row, int]] = {
    "forks": (forks, 8),
    "questions": (questions, 8),
    "workflow": (workflow, 100),
    "landed": (landed, 4),
    "runner": (runner, 4),
}
WORKLOADS: dict[str, Workload] = {
    f"{kind}-{count}@{way}": partial(cell, f"{kind}-{count}", row, count, way)
    for kind, (row, usual) in ROWS.items()
    for count in (usual, 10 * usual)
    for way in WAYS
} | {f"rewind-{count}@{way}": partial(rewind, count, way) for count in (20, 200) for way in WAYS}
