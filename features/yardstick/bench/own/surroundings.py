"""Whether a full home and a large repository slow the beginning of a session."""

import statistics
import time
from functools import partial

from .. import plays
from ..rig import Rig
from ..workloads import Samples, Workload, fan_out
from .interfaces import INTERFACES, Interface, rest
from .listing import sessions
from .trees import commit_tree, write_tree

SESSIONS, FILES, REPEATS = 10_000, 100_000, 7
ON_STDIO = {
    "start_ms": "start/wall_ms",
    "first_token_ms": "first-token/wall_ms",
    "child_ms": "fan-out-1/wall_ms",
    "whole_cpu_ms": "fan-out-1/whole_cpu_ms",
}
OTHER_INTERFACES: dict[str, Interface] = {
    "rest": INTERFACES["rest"],
    # The host has to rule out that a child has such an id.
    "rest_minted": partial(rest, prefix="sess_"),
    "print": INTERFACES["print"],
}


async def surroundings(rig: Rig) -> Samples:
    rigs = {"empty": rig.another("empty"), "large": rig}
    sessions(rig, SESSIONS)
    write_tree(rig, FILES, lambda _: "")
    await commit_tree(rig)
    runs = [{name: await _begin(each) for name, each in rigs.items()} for _ in range(REPEATS)]
    return {
        f"surroundings/{name}_{metric}": statistics.median(run[name][metric] for run in runs)
        for metric in runs[0]["empty"]
        for name in rigs
    }


async def _begin(rig: Rig) -> Samples:
    shared = await fan_out(1, rig)
    measured = {metric: shared[key] for metric, key in ON_STDIO.items()}
    for name, interface in OTHER_INTERFACES.items():
        began = time.perf_counter()
        async with interface(rig) as turn:
            ready = time.perf_counter() - began
            cost = await turn(plays.greeting(rig))
        measured[f"{name}_ms"] = (ready + cost.first_token) * 1e3
    return measured


WORKLOADS: dict[str, Workload] = {"surroundings": surroundings}
