"""Starts each way's far end in a temporary folder, and goes through the checks."""

import asyncio
import json
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from .. import profiles
from ..acp import Failure
from . import checks, workflow
from .site import Site, eventually, machine
from .user import User
from .ways import WAYS

CHECKS = ["hidden", "workflow", *checks.OF_A_QUEUE, *checks.OF_ANY_WAY]
CHECK_SECONDS = 300


def run(coddy: Path, ways: Sequence[str], names: Sequence[str], seed: int) -> bool:
    passed, local = True, workflow.LocalRun()
    for way in ways:
        site = Site(Path(tempfile.mkdtemp(prefix="yardstick-")))
        site.create(coddy)
        try:
            has_passed = asyncio.run(_through(way, site, names, local, seed))
        except Failure as error:
            print(f"{way}: FAILED: {error}")
            has_passed = False
        if has_passed:
            shutil.rmtree(site.root)
        else:
            print(f"{way}: its files and logs are kept in {site.root}")
        passed &= has_passed
    return passed


async def _through(
    name: str, site: Site, names: Sequence[str], local: workflow.LocalRun, seed: int
) -> bool:
    profile = profiles.coddy(site.etc / "bin/coddy")
    config = profile.files[profiles.CODDY_CONFIG_FILE]
    config = config.replace("subagents: {max_concurrent: 1000", "subagents: {max_concurrent: 8")
    profile = replace(profile, files={profiles.CODDY_CONFIG_FILE: config})
    way, passed = await WAYS[name](site), True

    async def same_tree(user: User) -> str:
        return await workflow.under_fire(user, await local.tree(profile, site), seed)

    async with machine(site, way.daemons) as far:
        await eventually(partial(site.run, *way.prefix, "true"))
        user = User(profile, site, way, far)
        print(f"{name}: {way.version}, seed {seed}, runners: [{json.dumps(user.entry())}]")
        await workflow.create_project(user.rig())
        known: dict[str, checks.Check] = {"hidden": checks.hidden_checkout, "workflow": same_tree}
        known |= (checks.OF_A_QUEUE if way.has_queue else {}) | checks.OF_ANY_WAY
        for check in filter(known.__contains__, names):
            try:
                seen = await asyncio.wait_for(known[check](user), CHECK_SECONDS)
            except (Failure, TimeoutError) as error:
                seen, passed = f"FAILED: {str(error) or 'it did not end'}", False
            print(f"{name} {check}: {seen}", flush=True)
    return passed
