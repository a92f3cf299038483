"""Runs each real peer as a child of coddy, and checks its prompts, its work and its bill."""

import asyncio
import json
import re
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from . import profiles
from .acp import Failure
from .own.trees import commit_tree
from .profiles import CODDY_CONFIG_FILE, Profile
from .report import aligned
from .rig import Rig
from .script import Step, child_prompt, user_prompt
from .wire import Json, ToolUse
from .workloads import Session, greeted

CHECKS = ("consent", "asks", "commands", "lands", "resumes", "usage", "rejected", "ends")
LABEL = "[subagent general]"
TOKENS_EACH = 110  # what the scripted model reports for every request
_USED = re.compile(r"Used (\d+) tokens(?:, \$([\d.]+))?")


@dataclass(frozen=True)
class Guest:
    """What a peer needs beside its profile."""

    link: str  # its program's name on PATH
    target: str  # where npm points that link, under node_modules
    write: Callable[[Path, str], ToolUse]  # a new file of one line
    run: Callable[[str], ToolUse]
    asking: Callable[[Profile], Profile] = lambda profile: profile
    arguments: Sequence[str] = ()
    counted: Callable[[int], int] = lambda requests: requests  # how many of a turn's it reports


def _asking_codex(profile: Profile) -> Profile:
    config = profile.files[".codex/config.toml"].replace('"never"', '"on-request"')
    files = {".codex/config.toml": config.replace("danger-full-access", "read-only")}
    return replace(profile, files=files, env={"OPENAI_API_KEY": "dummy"})


def _asking_opencode(profile: Profile) -> Profile:
    ((name, text),) = profile.files.items()
    config = json.loads(text) | {"permission": {"edit": "ask", "bash": "ask"}}
    config["provider"]["mock"]["models"]["scripted"]["cost"] = {"input": 10, "output": 100}
    return replace(profile, files={name: json.dumps(config)})


def _codex(counted: Callable[[int], int]) -> Guest:
    def run(line: str) -> ToolUse:
        # Its own sandbox cannot start inside coddy's, so its task tells it to ask.
        without = {"sandbox_permissions": "require_escalated", "justification": "No sandbox"}
        return ToolUse("exec_command", {"cmd": line, "login": False, **without})

    def write(path: Path, line: str) -> ToolUse:
        patch = f"*** Add File: {path}.before\n+first\n*** Add File: {path}\n+{line}"
        command = f"apply_patch <<'END'\n*** Begin Patch\n{patch}\n*** End Patch\nEND"
        return ToolUse("exec_command", {"cmd": command, "login": False})

    return Guest("codex-acp", ".bin/codex-acp", write, run, _asking_codex, counted=counted)


GUESTS = {
    "claude": Guest(
        "claude-agent-acp",
        ".bin/claude-agent-acp",
        lambda path, line: ToolUse("Write", {"file_path": str(path), "content": f"{line}\n"}),
        lambda line: ToolUse("Bash", {"command": line}),
    ),
    "codex-zed": _codex(lambda _: 0),
    "codex": _codex(lambda requests: requests),
    "opencode": Guest(
        "opencode",
        "opencode-linux-*/bin/opencode",  # its install script, which is not run, picks this
        lambda path, line: ToolUse("write", {"filePath": str(path), "content": f"{line}\n"}),
        lambda line: ToolUse("bash", {"command": line, "description": "Run a line"}),
        _asking_opencode,
        ["acp"],
        counted=lambda _: 1,
    ),
}


@dataclass
class Visit:
    """One chat of coddy's, whose children run on one peer."""

    guest: Guest
    theirs: Rig
    session: Session
    faults: dict[str, str | None] = field(default_factory=dict)

    async def play(self) -> None:
        first = await self._work()
        self._compare_bills(first, await self._resume())
        await self._reject()
        left = [it for it in self.session.agent.tree.commands() if "coddy-watchdog" not in it]
        self._note("ends", not left, f"these still run: {left}")

    async def _work(self) -> str:
        file = self.theirs.work / "made.txt"
        calls = [self.guest.write(file, "YS-MADE"), self.guest.run("tr a-z A-Z < a.txt")]
        where = {"agent": "general", "runner": "linked"}
        prompts, report = await self._spawn("work", calls, where)
        consent, *others = prompts or [""]
        self._note("consent", f"{LABEL} Run: runner: linked" in consent, consent)
        is_asked = any(LABEL in it and str(file) in it and "YS-MADE" in it for it in others)
        self._note("asks", is_asked, f"no prompt shows the edit: {others}")
        has_run = any(b"YS-LOWER" in it.body for it in self.theirs.script.log)
        self._note("commands", has_run, "the command's output did not reach its model")
        was_apart = not file.exists()
        result = await self._turn("land", ToolUse("land", {}))
        has_landed = file.exists() and file.read_text() == "YS-MADE\n"
        self._note("lands", was_apart and has_landed, result)
        return report

    async def _resume(self) -> str:
        _, result = await self._spawn("again", [], {"resume": "bg_1"})
        bodies = [it.body for it in self.theirs.script.log if it.part == "again"]
        self._note("resumes", any(b"YS-SAID-work" in body for body in bodies), result)
        return result

    def _compare_bills(self, first: str, resumed: str) -> None:
        """The first run makes three requests, and the resumed one must be billed for only one."""
        used = [*_USED.findall(first), *_USED.findall(resumed)]
        expected = [TOKENS_EACH * self.guest.counted(requests) for requests in (3, 1)]
        costs = [float(cost) for _, cost in used if cost]
        has_tokens = [int(tokens) for tokens, _ in used] == [it for it in expected if it]
        has_costs = not costs or 0 < costs[-1] < costs[0]
        self._note("usage", has_tokens and has_costs, f"tokens and dollars are {used}")

    async def _reject(self) -> None:
        client, file = self.session.agent.client, self.theirs.work / "refused.txt"
        client.allows = lambda request: "Run: runner:" in request["toolCall"]["title"]
        calls = [self.guest.write(file, "YS-REFUSED")]
        where = {"agent": "general", "runner": "absolute"}
        prompts, result = await self._spawn("refuse", calls, where)
        client.allows = lambda _: True
        await self._turn("landnothing", ToolUse("land", {}))
        was_asked = any(str(file) in prompt for prompt in prompts)
        has_reported = 'status="succeeded"' in result and "YS-SAID-refuse" in result
        is_unmade = not any(self.theirs.work.glob(f"{file.name}*"))
        self._note("rejected", was_asked and has_reported and is_unmade, result)

    async def _spawn(
        self, part: str, calls: Sequence[ToolUse], where: Json
    ) -> tuple[list[str], str]:
        """The calls that the user was asked about, and the result."""
        steps = [Step(calls=[call]) for call in calls]
        self.theirs.script.add(part, [*steps, Step(chunks=[f"YS-SAID-{part}."])])
        requests = self.session.agent.client.requests
        requests.clear()
        spawn = ToolUse("spawn_agent", {"prompt": child_prompt(part), **where})
        result = await self._turn(part, spawn)
        return [json.dumps(request["params"]["toolCall"]) for request in requests], result

    async def _turn(self, part: str, call: ToolUse) -> str:
        script = self.session.script
        script.add(part, [Step(calls=[call]), Step(chunks=["YS-DONE."])])
        await self.session.agent.client.prompt(self.session.id, user_prompt(part))
        messages = json.loads(script.log[-1].body)["messages"]
        return str([it for it in messages if it["role"] == "tool"][-1]["content"])

    def _note(self, check: str, holds: bool, otherwise: str) -> None:
        self.faults[check] = None if holds else otherwise


def run(coddy: Path, peers: Mapping[str, Profile], folder: Path, node: Path, limit: float) -> bool:
    """Prints a row for each peer. False if a check failed."""
    rows, faults = [["peer", *CHECKS]], []
    for name, profile in peers.items():
        root = Path(tempfile.mkdtemp(prefix="yardstick-"))
        guest, found = GUESTS[name], dict[str, str | None]()
        link = root / "bin" / guest.link
        link.parent.mkdir()
        link.symlink_to(profiles.find(folder / name / "node_modules", guest.target))
        theirs = Rig(guest.asking(profile), root)
        visit = _visit(coddy, guest, theirs, [str(link.parent), str(node.parent)], found)
        try:
            asyncio.run(asyncio.wait_for(visit, limit))
        except (Failure, TimeoutError) as error:
            faults.append(f"{name}: {str(error) or f'not finished in {limit:g} s'}")
        cells = ["FAILED" if found.get(check, "not reached") else "ok" for check in CHECKS]
        rows.append([name, *cells])
        faults += [f"{name} {check}: {why[:500]}" for check, why in found.items() if why]
        if "FAILED" in cells:
            faults.append(f"{name}: its files and stderr are kept in {root}")
        else:
            shutil.rmtree(root, ignore_errors=True)
    print("\n".join([*aligned(rows), *faults]))
    return not faults


async def _visit(
    coddy: Path, guest: Guest, theirs: Rig, path: Sequence[str], faults: dict[str, str | None]
) -> None:
    (theirs.work / "a.txt").write_text("ys-lower\n")
    await commit_tree(theirs)
    async with theirs.model() as env:
        given = {name: env[name] for name in theirs.profile.env}
        commands = {"linked": [guest.link, *guest.arguments], "absolute": theirs.profile.command}
        runners = [
            {"name": name, "command": command, "variables": list(given)}
            for name, command in commands.items()
        ]
        ours = profiles.coddy(coddy)
        files = {CODDY_CONFIG_FILE: f"{profiles.coddy_config()}runners: {json.dumps(runners)}\n"}
        ours = replace(ours, env={**ours.env, **given}, files=files, path=path)
        async with greeted(Rig(ours, theirs.home.parent)) as session:
            await Visit(guest, theirs, session, faults).play()
