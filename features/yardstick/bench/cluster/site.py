"""The far end: daemons in namespaces of their own, which see another disk at the user's paths."""

import asyncio
import shlex
import shutil
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from ..acp import Failure
from ..proctree import commands_below, status

SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
WORKER = ["coddy", "acp"]
PATIENCE_SECONDS = 15


@dataclass(frozen=True)
class Site:
    """The user's home and checkout are in `near`. The far end finds `far` at that path."""

    root: Path

    @property
    def near(self) -> Path:
        return self.root / "near"

    @property
    def far(self) -> Path:
        return self.root / "far"

    @property
    def etc(self) -> Path:
        """The daemons' settings, keys, state and logs, and `coddy`. Both ends see it."""
        return self.root / "etc"

    @property
    def env(self) -> dict[str, str]:
        return {
            "PATH": f"{self.etc}/bin:{SYSTEM_PATH}",
            "HOME": str(self.near / "home"),
            "TMPDIR": str(self.near / "tmp"),
            "SLURM_CONF": str(self.etc / "slurm.conf"),
        }

    def create(self, coddy: Path) -> None:
        for folder in (self.near / "home", self.far / "home/.coddy", self.far / "tmp"):
            folder.mkdir(parents=True)
        (self.etc / "bin").mkdir(parents=True)
        shutil.copy(coddy, self.etc / "bin/coddy")

    async def run(self, *command: str) -> str:
        """What a command prints at the user's end."""
        pipe, nothing = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
        child = await asyncio.create_subprocess_exec(
            *command, cwd=self.etc, env=self.env, stdin=nothing, stdout=pipe, stderr=pipe
        )
        printed, complaint = await child.communicate()
        if child.returncode:
            raise Failure(f"{shlex.join(command)} failed: {complaint.decode().strip()}")
        return printed.decode().strip()


@dataclass(frozen=True)
class Machine:
    """Every process of the far end is below `pid`, since orphans stay in their namespace."""

    pid: int

    def processes(self) -> dict[int, list[str]]:
        return commands_below(self.pid)

    def workers(self) -> list[int]:
        alike = {pid for pid, words in self.processes().items() if _is_worker(words)}
        # A worker's fork has its command line, and stands for one of its commands.
        return sorted(pid for pid in alike if status(pid, "PPid") not in {0, *alike})


@asynccontextmanager
async def machine(site: Site, daemons: Sequence[str]) -> AsyncIterator[Machine]:
    """Runs these shell lines side by side. The end of the first process ends all the others."""
    lines = [
        "set -e",
        "mount -t tmpfs none /run",
        "mkdir /run/sshd",
        shlex.join(["mount", "--bind", str(site.far), str(site.near)]),
        *(f"{daemon} &" for daemon in daemons),
        "read -r until_the_input_ends",
    ]
    with (site.etc / "daemons.log").open("ab") as log:
        child = await asyncio.create_subprocess_exec(
            *("unshare", "--mount", "--pid", "--mount-proc", "--kill-child"),
            *("bash", "--norc", "-c", "\n".join(lines)),
            cwd=site.etc,
            env=site.env,
            stdin=asyncio.subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        yield Machine(child.pid)
    finally:
        await child.communicate(b"\n")


async def eventually(check: Callable[[], Awaitable[object]]) -> float:
    """Repeats `check` until it raises no `Failure`, and gives the seconds that this took."""
    began = time.monotonic()
    while True:
        try:
            await check()
        except Failure:
            if time.monotonic() - began > PATIENCE_SECONDS:
                raise
            await asyncio.sleep(0.1)
        else:
            return time.monotonic() - began


def _is_worker(words: list[str]) -> bool:
    return [Path(word).name for word in words] == WORKER
