"""What the clients of a soak do. Each visit uses a new session, and checks what it gets."""

import asyncio
import random
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from . import plays
from .acp import Client, Failure
from .own.host import Host
from .plays import Play
from .rig import Rig
from .script import Step, child_prompt, user_prompt
from .wire import ToolUse
from .workloads import check_stop

PACE_SECONDS = 0.01


class Repertoire:
    """The turns that visits choose from. A session plays each of them once at most."""

    def __init__(self, rig: Rig) -> None:
        add = rig.script.add
        self.unasked = [plays.stream(rig, 500), plays.tool_loop(rig, 5), plays.fan_out(rig, 4)]

        # The command asks first, and does not spell out what it prints.
        self.command = Play("command", "YS-COMMAND-DONE.")
        run = Step(calls=[ToolUse("run_command", {"command": "sh -c 'echo YS-RAN-$((6 * 7))'"})])
        add(self.command.part, [run, Step(chunks=[self.command.reply], expects=["YS-RAN-42"])])
        add("runner", [run, Step(chunks=[plays.report("runner")], expects=["YS-RAN-42"])])
        self.relayed_command = plays.delegation(rig, "relay", ["runner"])

        # The child's report names the part that the woken parent plays.
        self.background, self.woken = Play("launch", "YS-STARTED."), Play("woken", "YS-WOKEN.")
        spawn = rig.profile.spawn(child_prompt("behind"), "Task behind")
        launch = Step(calls=[ToolUse(spawn.name, {**spawn.arguments, "background": True})])
        add(self.background.part, [launch, Step(chunks=[self.background.reply])])
        add("behind", [Step(chunks=[user_prompt(self.woken.part)], pace=PACE_SECONDS)])
        add(self.woken.part, [Step(chunks=[self.woken.reply])])

        # Turns to interrupt. `reply` is what has come by then.
        self.slow, self.endless = Play("slow", " w00002"), Play("endless", "YS-SPAWNING.")
        add(self.slow.part, [Step(chunks=plays.words(20), pace=PACE_SECONDS)])
        spawns = [rig.profile.spawn(child_prompt("stuck"), "Task stuck")] * 2
        add(self.endless.part, [Step(chunks=[self.endless.reply], calls=spawns)])
        add("stuck", [Step(chunks=plays.words(10_000), pace=PACE_SECONDS)])


class Visitor:
    editor: Client  # stays connected for the whole soak

    def __init__(self, host: Host, repertoire: Repertoire, seed: int) -> None:
        self.host, self.plays, self.random = host, repertoire, random.Random(seed)
        self.visits = 0

    @asynccontextmanager
    async def with_editor(self) -> AsyncIterator[None]:
        async with self.host.laptop.agent() as agent:
            self.editor = agent.client
            await self.editor.initialize()
            yield

    @asynccontextmanager
    async def tab(self) -> AsyncIterator[str]:
        """A session of the editor that stays, closed afterwards."""
        session = await self.editor.new_session(self.host.laptop.work)
        yield session
        await self.editor.request("session/close", {"sessionId": session})
        self.editor.updates.clear()
        self.editor.requests.clear()

    def session_id(self) -> str:
        return f"sess_{self.random.getrandbits(96):024x}"

    def any_play(self) -> Play:
        return self.random.choice(self.plays.unasked)


async def _play(client: Client, session: str, play: Play) -> None:
    check_stop(await client.prompt(session, play.prompt))
    play.check(client.said(session))


async def chat(visitor: Visitor) -> None:
    async with visitor.tab() as session:
        for play in visitor.plays.unasked:
            await _play(visitor.editor, session, play)


async def commands(visitor: Visitor) -> None:
    async with visitor.tab() as session:
        for play in (visitor.plays.command, visitor.plays.relayed_command):
            await _play(visitor.editor, session, play)


async def background(visitor: Visitor) -> None:
    async with visitor.tab() as session:
        woken = visitor.editor.watch(visitor.plays.woken.reply)
        check_stop(await visitor.editor.prompt(session, visitor.plays.background.prompt))
        await woken


async def cancel(visitor: Visitor) -> None:
    editor, play = visitor.editor, visitor.plays.endless
    async with visitor.tab() as session:
        begun, response = editor.watch(play.reply), editor.prompt(session, play.prompt)
        await begun
        await asyncio.sleep(visitor.random.uniform(0, 5 * PACE_SECONDS))
        editor.cancel(session)
        check_stop(await response, "cancelled")


async def quit_editor(visitor: Visitor) -> None:
    """An editor that connects, and quits with its session open."""
    laptop = visitor.host.laptop
    async with laptop.agent() as agent:
        await agent.client.initialize()
        await _play(agent.client, await agent.client.new_session(laptop.work), visitor.any_play())
        await agent.finish()


async def kill_editor(visitor: Visitor) -> None:
    """An editor that is killed in mid-turn."""
    laptop, play = visitor.host.laptop, visitor.plays.slow
    async with laptop.agent() as agent:
        await agent.client.initialize()
        session, begun = await agent.client.new_session(laptop.work), agent.client.watch(play.reply)
        agent.client.prompt(session, play.prompt).cancel()
        await begun


async def rest(visitor: Visitor) -> None:
    """A turn that is followed on the event stream, read back, and sometimes deleted."""
    host, session, play = visitor.host, visitor.session_id(), visitor.any_play()
    async with host.request("GET /coddy/events") as events:
        await events.until("ready")
        async with host.turn(session, play) as response:
            await response.end()
        await events.until(session)
    play.check(response.said())
    if play.reply.strip() not in await host.fetch(f"GET /coddy/sessions/{session}/messages"):
        raise Failure("the stored messages lack the reply")
    if visitor.random.random() < 0.5:
        await host.fetch(f"DELETE /coddy/sessions/{session}")


async def rest_cancel(visitor: Visitor) -> None:
    host, session, play = visitor.host, visitor.session_id(), visitor.plays.endless
    async with host.turn(session, play) as response:
        await response.until(play.reply)
        await host.fetch(f"POST /coddy/sessions/{session}/cancel")
        await response.end()
    play.check(response.said("cancelled"))


async def rest_drop(visitor: Visitor) -> None:
    async with visitor.host.turn(visitor.session_id(), visitor.plays.slow) as response:
        await response.until(visitor.plays.slow.reply)


VISITS: dict[str, Callable[[Visitor], Awaitable[None]]] = {
    "chat": chat,
    "commands": commands,
    "background": background,
    "cancel": cancel,
    "quit": quit_editor,
    "kill": kill_editor,
    "rest": rest,
    "rest-cancel": rest_cancel,
    "rest-drop": rest_drop,
}
