"""The search tools on a large tree, beside ripgrep."""

import shutil
import statistics
import time

from ..acp import Failure
from ..rig import Rig
from ..script import Step, user_prompt
from ..wire import ToolUse
from ..workloads import Samples, Workload, greeted
from .trees import write_tree

FILES, REPEATS = 50_000, 5
SOURCE = "fn ordinary(value: usize) -> usize { value + 1 }\n" * 40
FOUND = "wanted.toml"
SEARCHES = {
    "grep": ("needle_[0-9]+", ["--hidden", "--ignore-case", "--line-number", "needle_[0-9]+", "."]),
    "glob": ("*.toml", ["--hidden", "--files", "--glob", "*.toml"]),
}


async def search(rig: Rig) -> Samples:
    write_tree(rig, FILES, lambda _: SOURCE)
    (rig.work / "crate7/module7" / FOUND).write_text("needle_7 = true\n")
    samples = {}
    async with greeted(rig) as session:
        for tool, (pattern, flags) in SEARCHES.items():
            ours, theirs = [], []
            for run in range(REPEATS):
                theirs.append(await _ripgrep(rig, flags))
                part = f"{tool}{run}"
                call = Step(calls=[ToolUse(tool, {"pattern": pattern})])
                rig.script.add(part, [call, Step(chunks=["YS-FOUND."])])
                await session.agent.client.prompt(session.id, user_prompt(part))
                before, after = rig.script.log[-2:]
                if after.body.count(FOUND.encode()) <= before.body.count(FOUND.encode()):
                    raise Failure(f"{tool} did not find {FOUND}")
                ours.append((after.at - before.at) * 1e3)
            samples[f"search/{tool}_ms"] = statistics.median(ours)
            samples[f"search/{tool}_ripgrep_ms"] = statistics.median(theirs)
    return samples


async def _ripgrep(rig: Rig, flags: list[str]) -> float:
    if not (program := shutil.which("rg")):
        raise Failure("this row needs ripgrep; put rg on the PATH")
    async with rig.process([program, *flags], {}) as process:
        if FOUND.encode() not in await process.output():
            raise Failure(f"ripgrep did not find {FOUND}")
        return (time.perf_counter() - process.spawned_at) * 1e3


WORKLOADS: dict[str, Workload] = {"search": search}
