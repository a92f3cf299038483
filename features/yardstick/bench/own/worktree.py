"""An isolated spawn in a large repository, beside what git alone takes for a worktree."""

import statistics

from ..acp import Failure
from ..rig import Rig
from ..script import Step, child_prompt, user_prompt
from ..wire import ToolUse
from ..workloads import Samples, Workload, greeted
from .trees import commit_tree, git, write_tree

FILES, REPEATS = 20_000, 5


async def isolation(rig: Rig) -> Samples:
    write_tree(rig, FILES, lambda n: f"fn item_{n}() {{}}\n" * 40)
    await commit_tree(rig)
    ours, theirs = [], []
    async with greeted(rig) as session:
        for run in range(REPEATS):
            place = str(rig.tmp / f"plain{run}")
            added = await git(rig, "worktree", "add", "--quiet", place)
            theirs.append(added + await git(rig, "worktree", "remove", place))
            part, child = f"spawn{run}", f"apart{run}"
            call = {"agent": "general", "prompt": child_prompt(child), "isolation": "worktree"}
            rig.script.add(child, [Step(chunks=["YS-APART."])])
            done = Step(chunks=["YS-DONE."], expects=["YS-APART."])
            rig.script.add(part, [Step(calls=[ToolUse("spawn_agent", call)]), done])
            await session.agent.client.prompt(session.id, user_prompt(part))
            before, _, after = rig.script.log[-3:]
            if after.body.count(b"and was removed") != run + 1:
                raise Failure("the worktree was not removed")
            ours.append((after.at - before.at) * 1e3)
    return {
        "isolation/spawn_ms": statistics.median(ours),
        "isolation/git_ms": statistics.median(theirs),
    }


WORKLOADS: dict[str, Workload] = {"isolation": isolation}
