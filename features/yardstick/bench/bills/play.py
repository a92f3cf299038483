"""Plays one script against one new process, with a model that takes a while to begin."""

import asyncio
import json
import re
import shutil
import tempfile
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TypeVar

from ..acp import Failure
from ..own.trees import commit_tree
from ..profiles import Profile
from ..rig import Rig
from ..script import Script, user_prompt
from .jobs import Job, Stage
from .players import Player
from .price import PREFILL_SECONDS, Bill, price
from .request import users_words

T = TypeVar("T")
QUIET_SECONDS = 15  # without a request, after which an agent is taken to have stopped
_MARKER = re.compile(r"YS-(?:USER|CHILD)-([a-z0-9]+)")


class ForkingScript(Script):
    """A fork repeats its parent's markers, so the last one in a user's words names the part."""

    def part_of(self, body: bytes) -> str | None:
        markers: list[str] = _MARKER.findall(users_words(json.loads(body)))
        return markers[-1] if markers else None


def bill(player: Player, job: Job, timeout: float) -> Bill:
    async def run(rig: Rig) -> Bill:
        rig.script.prefill = PREFILL_SECONDS
        parts = job.write(Stage(rig, player.can, job.is_isolated))
        if job.is_isolated:
            await commit_tree(rig)
        await converse(rig, parts)
        return price(rig.script, player.rules)

    return in_new_rig(player.profile, run, timeout)


def in_new_rig(profile: Profile, run: Callable[[Rig], Awaitable[T]], timeout: float) -> T:
    root = Path(tempfile.mkdtemp(prefix="bill-"))
    rig = Rig(profile, root, ForkingScript)
    try:
        result = asyncio.run(asyncio.wait_for(run(rig), timeout))
    except (Failure, TimeoutError) as error:
        reason = str(error) or f"not finished in {timeout:g} s: {rig.script.fault()}"
        raise Failure(f"{reason}; its files and stderr are kept in {root}") from error
    shutil.rmtree(root, ignore_errors=True)
    return result


async def converse(rig: Rig, parts: Sequence[str]) -> None:
    """Prompts for each part in one session, and waits until the whole script has been played."""
    asked = asyncio.Event()
    rig.script.on_request = lambda _: asked.set()
    async with rig.agent() as agent:
        await agent.client.initialize()
        session = await agent.client.new_session(rig.work)
        for part in parts:
            await agent.client.prompt(session, user_prompt(part))
        # Some agents end the turn while their children still work.
        while rig.script.fault():
            asked.clear()
            try:
                await asyncio.wait_for(asked.wait(), QUIET_SECONDS)
            except TimeoutError:
                rig.script.check()
