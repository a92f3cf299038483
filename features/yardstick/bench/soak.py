"""Holds `coddy serve` under a steady mixed load, and checks that its memory stays flat."""

import asyncio
import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import profiles
from .acp import Failure
from .own.host import hosted
from .proctree import ProcessTree, status
from .report import aligned
from .rig import Rig
from .visits import VISITS, Repertoire, Visitor

VISITORS = 4
VISIT_SECONDS = 0.4  # each visitor begins a visit this often
VISIT_TIMEOUT_SECONDS = 60
SAMPLE_SECONDS = 0.5
PERIODS = 8
WARM_UP_PERIODS = 2
# Flat is within 5% of the first period after the warm-up, plus this much.
SLACK = {"rss_mib": 1, "anonymous_mib": 1, "threads": 4, "descriptors": 32, "processes": 2}
SLACK_SHARE = 0.05


@dataclass(frozen=True)
class Period:
    minute: float  # at its end
    visits: int
    cores: float
    medians: dict[str, float]


def soak(coddy: Path, minutes: float, kinds: Sequence[str]) -> bool:
    root = Path(tempfile.mkdtemp(prefix="yardstick-"))
    periods: list[Period] = []
    faults, has_failed = [], False
    try:
        asyncio.run(_run(Rig(profiles.coddy(coddy), root), minutes, kinds, periods))
    except* Failure as failures:
        has_failed = True
        faults.append(f"FAILED {failures.exceptions[0]}; its files and stderr are kept in {root}")
    else:
        faults += _growth(periods[WARM_UP_PERIODS], periods[-1])
    print(*_table(periods), *(faults or ["Flat after the warm-up."]), sep="\n", flush=True)
    if not has_failed:
        shutil.rmtree(root)
    return not faults


async def _run(rig: Rig, minutes: float, kinds: Sequence[str], periods: list[Period]) -> None:
    rig.script.keeps_bodies = False
    repertoire, done = Repertoire(rig), asyncio.Event()
    async with hosted(rig) as host, asyncio.TaskGroup() as group:
        visitors = [Visitor(host, repertoire, seed) for seed in range(VISITORS)]
        for visitor in visitors:
            group.create_task(_keep_visiting(visitor, kinds, done))
        for period in range(1, PERIODS + 1):
            seconds, cpu = minutes * 60 / PERIODS, host.tree.cpu()
            medians = await _watch(rig, host.tree, seconds)
            visits = sum(visitor.visits for visitor in visitors)
            cores = (host.tree.cpu() - cpu) / seconds
            periods.append(Period(period * seconds / 60, visits, cores, medians))
        done.set()


async def _keep_visiting(visitor: Visitor, kinds: Sequence[str], done: asyncio.Event) -> None:
    async with visitor.with_editor():
        while not done.is_set():
            kind, next_at = visitor.random.choice(kinds), time.monotonic() + VISIT_SECONDS
            try:
                await asyncio.wait_for(VISITS[kind](visitor), VISIT_TIMEOUT_SECONDS)
            except (Failure, TimeoutError, OSError) as error:
                raise Failure(f"{kind}: {error!r}") from error
            visitor.visits += 1
            await asyncio.sleep(next_at - time.monotonic())


async def _watch(rig: Rig, tree: ProcessTree, seconds: float) -> dict[str, float]:
    samples: list[dict[str, float]] = []
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        await asyncio.sleep(SAMPLE_SECONDS)
        if wrong := next((each for each in rig.script.log if each.lacks), None):
            raise Failure(f"{wrong.part} step {wrong.step} lacks {wrong.lacks[0]}")
        rig.script.log.clear()
        samples.append(_sample(tree))
    return {name: statistics.median(sample[name] for sample in samples) for name in SLACK}


def _sample(tree: ProcessTree) -> dict[str, float]:
    if not (rss := status(tree.root, "VmRSS")):
        raise Failure("the host has ended")
    return {
        "rss_mib": rss / 2**10,
        "anonymous_mib": status(tree.root, "RssAnon") / 2**10,
        "threads": status(tree.root, "Threads"),
        "descriptors": len(os.listdir(f"/proc/{tree.root}/fd")),
        "processes": tree.descendants(),
    }


def _growth(warm: Period, last: Period) -> list[str]:
    return [
        f"GREW {name}: from {warm.medians[name]:.1f} to {last.medians[name]:.1f}"
        for name, slack in SLACK.items()
        if last.medians[name] > warm.medians[name] * (1 + SLACK_SHARE) + slack
    ]


def _table(periods: list[Period]) -> list[str]:
    lines = [["minute", "visits", "cores", *SLACK]]
    for period in periods:
        medians = (f"{round(value, 1):g}" for value in period.medians.values())
        lines.append([f"{period.minute:.1f}", str(period.visits), f"{period.cores:.2f}", *medians])
    return aligned(lines)
