"""The first request of a parent and of a child, with many tools, definitions and skills."""

import json
import sys
from dataclasses import dataclass, replace
from functools import partial

from ..profiles import Profile
from ..rig import Rig
from ..script import Step, child_prompt
from ..wire import ToolUse
from . import mcp_server
from .play import converse, in_new_rig

TARGET = 2.0  # to the size with nothing installed
_DESCRIPTION = (
    "Use for {name} work: it reviews the code, finds the cause of a fault, proposes a fix and "
    "checks the result against the conventions of the project."
)


@dataclass(frozen=True)
class Installed:
    servers: int = 0
    tools_each: int = 0
    definitions: int = 0
    skills: int = 0


PLAIN = "plain"
SETUPS = {
    PLAIN: Installed(),
    "tools-300": Installed(servers=3, tools_each=100),
    "tools-3000": Installed(servers=10, tools_each=300),
    "definitions-200": Installed(definitions=200),
    "skills-200": Installed(skills=200),
    "all-three": Installed(servers=3, tools_each=100, definitions=200, skills=200),
}


def first_requests(profile: Profile, installed: Installed, timeout: float) -> tuple[int, int]:
    """The bytes of the parent's and of the child's."""
    profile = replace(profile, files={**profile.files, **_files(installed)})
    return in_new_rig(profile, partial(_run, installed), timeout)


async def _run(installed: Installed, rig: Rig) -> tuple[int, int]:
    """Both use the last tool and skill, and the parent the last definition: none may be lost."""
    calls, expects = [], []
    if installed.servers:
        tool = mcp_server.tool_name(installed.tools_each - 1)
        name = f"service{installed.servers - 1}__{tool}"
        calls.append(ToolUse("use_tool", {"name": name, "arguments": "{}"}))
        expects.append(f"YS-CALLED-{tool}")
    if installed.skills:
        calls.append(ToolUse("load_skill", {"name": _name(installed.skills - 1)}))
        expects.append("YS-SKILL")
    uses = [Step(calls=calls)] if calls else []
    spawns, reports = [rig.profile.spawn(child_prompt("child"), "Task")], ["YS-REPORT-child."]
    rig.script.add("child", [*uses, Step(chunks=reports[:], expects=expects)])
    if installed.definitions:
        last = {"agent": _name(installed.definitions - 1), "prompt": child_prompt("last")}
        spawns.append(ToolUse("spawn_agent", last))
        rig.script.add("last", [Step(chunks=["Done."], expects=["YS-ROLE"])])
    rig.script.add("job", [*uses, Step(calls=spawns), Step(["Done."], expects=expects + reports)])
    await converse(rig, ["job"])
    return rig.script.first("job").size, rig.script.first("child").size


def _files(installed: Installed) -> dict[str, str]:
    server = {"command": sys.executable, "args": [mcp_server.__file__, str(installed.tools_each)]}
    servers = {f"service{n}": server for n in range(installed.servers)}
    files = {".coddy/mcp.json": json.dumps({"mcpServers": servers})}
    for name in map(_name, range(installed.definitions)):
        files[f".coddy/agents/{name}.md"] = _page(name, "YS-ROLE")
    for name in map(_name, range(installed.skills)):
        files[f".coddy/skills/{name}/SKILL.md"] = _page(name, "YS-SKILL")
    return files


def _name(number: int) -> str:
    return mcp_server.tool_name(number).replace("_", "-")


def _page(name: str, body: str) -> str:
    description = json.dumps(_DESCRIPTION.format(name=name))
    return f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"
