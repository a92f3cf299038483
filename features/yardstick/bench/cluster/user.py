"""The user's end: a coddy with a runner `far`, and what both ends have left lying."""

import json
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ..acp import Failure
from ..proctree import commands_in
from ..profiles import CODDY_CONFIG_FILE, Profile, with_runners
from ..rig import Rig
from ..wire import Json
from ..workloads import Session, greeted
from .site import WORKER, Machine, Site, eventually
from .ways import NODE_CPUS, Way, is_daemon


@dataclass(frozen=True)
class User:
    profile: Profile
    site: Site
    way: Way
    machine: Machine

    def entry(self, flags: Sequence[str] = ()) -> Json:
        command = [*self.way.prefix, *flags, *WORKER]
        # More than the node takes, so that some always wait in its queue.
        return {"name": "far", "command": command, "remote": True, "max_concurrent": NODE_CPUS + 2}

    def rig(self, flags: Sequence[str] = ()) -> Rig:
        profile = with_runners(self.profile, self.entry(flags))
        return Rig(replace(profile, env={**profile.env, **self.site.env}), self.site.near)

    @asynccontextmanager
    async def chat(self, rig: Rig) -> AsyncIterator[Session]:
        async with greeted(rig) as session:
            config = (rig.home / CODDY_CONFIG_FILE).read_text().partition("runners:")[0]
            (self.site.far / "home" / CODDY_CONFIG_FILE).write_text(config)
            yield session

    def task(self, session: Session) -> Json:
        """The record of the chat's first task."""
        file = self.site.near / "home/.coddy/sessions" / session.id / "background/bg_1/meta.json"
        if not file.exists():
            raise Failure("the chat has no task")
        return dict(json.loads(file.read_text()))

    async def jobs(self) -> list[str]:
        """The state of each job in the queue."""
        if not self.way.has_queue:
            return []
        return (await self.site.run("squeue", "--noheader", "--format=%T")).split()

    async def until_idle(self, jobs: int = 0) -> float:
        """The seconds until the runner's jobs and processes are gone at both ends."""

        async def check() -> None:
            if len(states := await self.jobs()) != jobs:
                raise Failure(f"the queue still holds {states}")
            there = {pid: it for pid, it in self.machine.processes().items() if not is_daemon(it)}
            # coddy starts a runner's command in its own home.
            if left := there | commands_in(self.site.near / "home/.coddy"):
                raise Failure(f"processes are left: {left}")

        return await eventually(check)

    def leftovers(self) -> list[Path]:
        """The far end's sessions, and the children's copies and temporary files at both ends."""
        near, far = self.site.near, self.site.far
        found = [*far.rglob("session.json"), *far.rglob("copy.json"), *near.rglob("copy.json")]
        inboxes = [*far.rglob("inbox"), *near.rglob("inbox")]
        return [
            *found,
            *inboxes,
            *(end / "tmp" / it for end in (near, far) for it in os.listdir(end / "tmp")),
        ]
