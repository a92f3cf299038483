"""Large workspaces, and git in them."""

import time
from collections.abc import Callable

from ..rig import Rig

FILES_EACH = 50
CRATES = 40


def write_tree(rig: Rig, files: int, text: Callable[[int], str]) -> None:
    for n in range(files // FILES_EACH):
        folder = rig.work / f"crate{n % CRATES}/module{n}"
        folder.mkdir(parents=True)
        for file in range(FILES_EACH):
            (folder / f"file{file}.rs").write_text(text(n * FILES_EACH + file))


async def commit_tree(rig: Rig) -> None:
    await git(rig, "init", "--quiet")
    await git(rig, "add", "--all")
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "gc.auto=0"]
    await git(rig, *author, "commit", "--quiet", "--message", "start")
    await git(rig, "gc", "--quiet")


async def git(rig: Rig, *arguments: str) -> float:
    """The milliseconds that it took."""
    async with rig.process(["git", *arguments], {"PATH": "/usr/bin:/bin"}) as process:
        await process.output()
        return (time.perf_counter() - process.spawned_at) * 1e3
