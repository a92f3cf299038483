"""Counts how often each agent asks while eight children edit and test side by side."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from . import plays, profiles
from .acp import Failure
from .bills.play import in_new_rig
from .guests import GUESTS, Guest
from .own.trees import commit_tree
from .profiles import Profile
from .report import aligned
from .rig import Rig
from .runner import PRODUCT
from .script import Step, child_prompt, user_prompt
from .wire import ToolUse

CHILDREN = plays.children(8)
CHECK = 'for name; do tr a-z A-Z < "$name.txt"; done\n'
PEERS = ("claude", "codex", "opencode")
# A child of its that has to ask waits for ever, since the editor never gets the request.
ALONE = "opencode"
_ESCALATION = ("sandbox_permissions", "justification")
CODDY = Guest(
    "coddy",
    "",
    lambda path, line: ToolUse("write", {"path": str(path), "content": f"{line}\n"}),
    lambda line: ToolUse("run_command", {"command": line}),
)


def _part(tools: Guest, child: str, rig: Rig) -> list[Step]:
    write = tools.write(rig.work / f"{child}.txt", f"ys-made-{child}")
    test = tools.run(f"sh check.sh {child}")
    # Codex runs a test in its own sandbox, unasked.
    plain = {key: it for key, it in test.arguments.items() if key not in _ESCALATION}
    return [Step(calls=[write]), Step(calls=[replace(test, arguments=plain)])]


def _job(name: str, rig: Rig) -> list[Step]:
    tools = GUESTS.get(name, CODDY)
    if name == ALONE:
        steps = [step for child in CHILDREN for step in _part(tools, child, rig)]
        return [*steps, Step(chunks=["Done."], expects=list(map(_tested, CHILDREN)))]
    for child in CHILDREN:
        report = Step(chunks=[plays.report(child)], expects=[_tested(child)])
        rig.script.add(child, [*_part(tools, child, rig), report])
    spawns = [rig.profile.spawn(child_prompt(child), f"Task {child}") for child in CHILDREN]
    done = Step(chunks=["Done."], expects=list(map(plays.report, CHILDREN)), wait=rig.profile.wait)
    if tools != CODDY:
        return [Step(calls=spawns), done]
    apart = [replace(it, arguments={**it.arguments, "isolation": "worktree"}) for it in spawns]
    land = ToolUse("land", {"check": f"sh check.sh {' '.join(CHILDREN)}"})
    return [Step(calls=apart), Step(calls=[land]), done]


def _tested(child: str) -> str:
    return f"YS-MADE-{child.upper()}"


async def _count(name: str, takes_standing_choices: bool, rig: Rig) -> int:
    (rig.work / "check.sh").write_text(CHECK)
    await commit_tree(rig)
    rig.script.add("job", _job(name, rig))
    async with rig.agent() as agent:
        agent.client.takes_standing_choices = takes_standing_choices
        await agent.client.initialize()
        await agent.client.prompt(await agent.client.new_session(rig.work), user_prompt("job"))
        rig.script.check()
        if not all((rig.work / f"{child}.txt").exists() for child in CHILDREN):
            raise Failure("not every file is in the user's folder")
        return sum(it["method"] == "session/request_permission" for it in agent.client.requests)


def run(coddy: Path, peers: Mapping[str, Profile], limit: float) -> bool:
    """Prints a row for each agent. False if one did not finish."""
    asking = profiles.coddy(coddy)
    sandboxed = replace(asking, command=[*asking.command, "--permission-mode", "sandbox"])
    ours = {PRODUCT: asking, f"{PRODUCT}-sandbox": sandboxed}
    theirs = {name: GUESTS[name].asking(profile) for name, profile in peers.items()}
    rows, faults = [["", "once", "always"]], []
    for name, profile in (ours | theirs).items():
        rows.append([name])
        for always in (False, True):
            try:
                rows[-1].append(str(in_new_rig(profile, partial(_count, name, always), limit)))
            except Failure as error:
                rows[-1].append("-")
                faults.append(f"{name}: {error}")
    print("\n".join([*aligned(rows), *faults]))
    return not faults
