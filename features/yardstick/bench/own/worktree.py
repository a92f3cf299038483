"""Isolated children: their copies, their sandboxes and their first tests, beside doing without."""

import shutil
import statistics
import subprocess
import time
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

from ..acp import Failure
from ..profiles import CODDY_CONFIG_FILE
from ..rig import Rig
from ..script import Step, child_prompt, user_prompt
from ..wire import ToolUse
from ..workloads import Samples, Session, Workload, greeted
from .trees import commit_tree, git, write_tree

FILES, REPEATS, COMMANDS = 20_000, 5, 100
PROJECTS = Path(__file__).parents[3] / "fixtures/projects"
# Of each project: the program that it needs, and the file to edit.
KINDS = {
    "python": ("python3", "src/shapes/a.py"),
    "npm": ("npm", "packages/a/index.js"),
    "cargo": ("cargo", "src/a.rs"),
}


async def spawns(rig: Rig) -> Samples:
    write_tree(rig, FILES, lambda n: f"fn item_{n}() {{}}\n" * 40)
    await commit_tree(rig)
    ours, theirs = [], []
    async with greeted(rig) as session:
        for run in range(REPEATS + 1):
            place = str(rig.tmp / f"plain{run}")
            added = await git(rig, "worktree", "add", "--quiet", place)
            theirs.append(added + await git(rig, "worktree", "remove", place))
            (rig.work / "uncommitted.txt").write_text(f"edit {run}\n")
            read = ToolUse("read", {"path": "uncommitted.txt"})
            steps = [Step(calls=[read]), Step(chunks=["YS-APART."], expects=[f"edit {run}"])]
            times = await delegate(session, f"spawn{run}", steps, "worktree")
            ours.append(times[-1] - times[0])
    return {
        "isolation/first_spawn_ms": ours[0],
        "isolation/later_spawn_ms": statistics.median(ours[1:]),
        "isolation/git_ms": statistics.median(theirs),
    }


async def commands(rig: Rig) -> Samples:
    (rig.work / "a.txt").write_text("one\n")
    await commit_tree(rig)
    samples = {}
    async with greeted(rig) as session:
        for name, isolation in (("plain", "none"), ("sandboxed", "worktree")):
            samples[f"command/{name}_ms"] = await _command_round(session, name, isolation)
    return samples


async def landing(rig: Rig) -> Samples:
    write_tree(rig, FILES, lambda n: f"fn item_{n}() {{}}\n" * 40)
    await commit_tree(rig)
    samples = {}
    async with greeted(rig) as session:
        for name, call in (("plain", {}), ("checked", {"check": "cat checked?.txt"})):
            for n in range(3):
                write = ToolUse("write", {"path": f"{name}{n}.txt", "content": "new\n"})
                steps = [Step(calls=[write]), Step(chunks=["YS-APART."])]
                await delegate(session, f"{name}{n}", steps, "worktree")
            samples[f"landing/{name}_ms"] = await _turn(session, name, ToolUse("land", call))
            if len(list(rig.work.glob(f"{name}?.txt"))) != 3:
                raise Failure("the three children have not landed")
    return samples


async def sandbox_turns(rig: Rig) -> Samples:
    write_tree(rig, FILES, lambda n: f"fn item_{n}() {{}}\n" * 40)
    await commit_tree(rig)
    config = rig.profile.files[CODDY_CONFIG_FILE]
    config = config.replace("tools: {", "tools: {permission_mode: sandbox, ")
    rig.profile = replace(rig.profile, files={CODDY_CONFIG_FILE: config})
    async with greeted(rig) as session:
        calls = [ToolUse("run_command", {"command": f"touch made{n}"}) for n in range(REPEATS + 1)]
        times = [await _turn(session, f"turn{n}", call) for n, call in enumerate(calls)]
        command = await _command_round(session, "commands", "none")
        if session.agent.client.requests or not (rig.work / f"made{REPEATS}").exists():
            raise Failure("the commands did not run unasked")
    return {
        "sandbox-turn/first_ms": times[0],
        "sandbox-turn/later_ms": statistics.median(times[1:]),
        "sandbox-turn/command_ms": command,
    }


async def snapshots(name: str, files: int, rig: Rig) -> Samples:
    write_tree(rig, files, lambda n: f"fn item_{n}() {{}}\n" * 4)
    await commit_tree(rig)
    for file in sorted(rig.work.glob("crate0/*/file0.rs"))[:10]:
        file.write_text("uncommitted\n")
    waits, theirs = [], []
    async with greeted(rig) as session:
        for n in range(REPEATS + 1):
            theirs.append(await git(rig, "status"))
            # The first round waits for the survey that tells the model of the branch.
            lines = ["true", f"touch made{n}"]
            steps = [Step(calls=[ToolUse("run_command", {"command": line})]) for line in lines]
            session.script.add(f"turn{n}", [*steps, Step(chunks=["YS-DONE."])])
            await session.agent.client.prompt(session.id, user_prompt(f"turn{n}"))
            before, after = session.script.log[-2:]
            waits.append((after.at - before.at) * 1e3)
        began = time.perf_counter()
        await session.agent.client.prompt(session.id, "/rewind 3")
        rewind = (time.perf_counter() - began) * 1e3
        if len(list(rig.work.glob("made*"))) != REPEATS - 2:
            raise Failure("the last three files were not taken back")
    return {
        f"{name}/first_ms": waits[0],
        f"{name}/later_ms": statistics.median(waits[1:]),
        f"{name}/git_ms": statistics.median(theirs),
        f"{name}/rewind_ms": rewind,
    }


async def first_test(kind: str, rig: Rig) -> Samples:
    program, file = KINDS[kind]
    rig.profile = replace(rig.profile, path=[*rig.profile.path, _folder_of(program)])
    path = ":".join([*rig.profile.path, "/usr/bin", "/bin"])

    async def run(line: str) -> float:
        async with rig.process(["sh", "-c", line], {"PATH": path, "HOME": str(rig.home)}) as it:
            await it.output()
            return (time.perf_counter() - it.spawned_at) * 1e3

    await run(f"{PROJECTS / kind} && sh check")
    await commit_tree(rig)
    ours, theirs = [], []
    async with greeted(rig) as session:
        for n in range(REPEATS):
            # Of another length each time, or Python would take the last one's bytecode.
            await run(f"sed -i 's/return [0-9+]*/return {'0+' * (n + 1)}4/' {file}")
            theirs.append(await run("sh check | grep 'sides: 4'"))
            edit = {"path": file, "oldString": "4", "newString": "15"}
            steps = [
                Step(calls=[ToolUse("edit", edit)]),
                Step(calls=[ToolUse("run_command", {"command": "sh check"})]),
                Step(chunks=["YS-APART."], expects=["sides: 15 3 3"]),
            ]
            times = await delegate(session, f"test{n}", steps, "worktree")
            ours.append(times[3] - times[2])
    return {
        f"test-{kind}/child_ms": statistics.median(ours),
        f"test-{kind}/user_ms": statistics.median(theirs),
    }


async def delegate(
    session: Session, part: str, steps: list[Step], isolation: str, **more: str
) -> list[float]:
    """When each request came, in milliseconds: the parent's, the child's and the parent's next."""
    script, child = session.script, f"child{part}"
    call = {"agent": "general", "prompt": child_prompt(child), "isolation": isolation, **more}
    script.add(child, steps)
    script.add(part, [Step(calls=[ToolUse("spawn_agent", call)]), Step(chunks=["YS-DONE."])])
    await session.agent.client.prompt(session.id, user_prompt(part))
    log = script.log[-len(steps) - 2 :]
    if log[0].part != part or any(text.encode() not in log[-2].body for text in steps[-1].expects):
        raise Failure(f"the child did not get {steps[-1].expects}")
    return [exchange.at * 1e3 for exchange in log]


async def _command_round(session: Session, part: str, isolation: str) -> float:
    """The milliseconds of a child's round with one command."""
    lines = [f"echo $(({n} + 1)) ran" for n in range(COMMANDS)]
    steps = [Step(calls=[ToolUse("run_command", {"command": line})]) for line in lines]
    steps.append(Step(chunks=["YS-APART."], expects=[f"{COMMANDS} ran"]))
    times = (await delegate(session, part, steps, isolation))[1:-1]
    return statistics.median(after - before for before, after in pairwise(times))


async def _turn(session: Session, part: str, call: ToolUse) -> float:
    """The milliseconds of a whole turn with this one call."""
    session.script.add(part, [Step(calls=[call]), Step(chunks=["YS-DONE."])])
    began = time.perf_counter()
    await session.agent.client.prompt(session.id, user_prompt(part))
    return (time.perf_counter() - began) * 1e3


def _folder_of(program: str) -> str:
    """rustup's `cargo` is a stand-in that needs the user's home."""
    if program == "cargo" and shutil.which("rustc"):
        return subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip() + "/bin"
    if found := shutil.which(program, path="/usr/bin:/bin") or shutil.which(program):
        return str(Path(found).parent)
    raise Failure(f"{program} is not installed")


WORKLOADS: dict[str, Workload] = {
    "isolation": spawns,
    "command": commands,
    "landing": landing,
    "snapshot": partial(snapshots, "snapshot", FILES),
    "snapshot-x10": partial(snapshots, "snapshot-x10", 10 * FILES),
    "sandbox-turn": sandbox_turns,
    **{f"test-{kind}": partial(first_test, kind) for kind in KINDS},
}
