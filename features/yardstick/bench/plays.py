"""The turns that rows have in common. Each function adds one to a rig's script."""

import hashlib
from dataclasses import dataclass
from typing import ClassVar

from .acp import Failure
from .rig import Rig
from .script import Step, child_prompt, user_prompt

HELLO = "YS-HELLO"
CHILD_READS = 3


@dataclass(frozen=True)
class Play:
    part: str
    reply: str
    flags: ClassVar[tuple[str, ...]] = ()  # for print mode

    @property
    def prompt(self) -> str:
        return user_prompt(self.part)

    def check(self, said: str) -> None:
        if said.count(self.reply) != 1:
            raise Failure(f"the reply did not arrive whole and once; the text ends {said[-120:]!r}")


def greeting(rig: Rig) -> Play:
    rig.script.add("greeting", [Step(chunks=[HELLO, " there."])])
    return Play("greeting", f"{HELLO} there.")


def stream(rig: Rig, count: int) -> Play:
    chunks = words(count)
    rig.script.add("stream", [Step(chunks=chunks)])
    return Play("stream", "".join(chunks))


def tool_loop(rig: Rig, rounds: int) -> Play:
    play = Play("loop", "YS-LOOP-DONE.")
    rig.script.add(play.part, _reads_then(rig, play.part, rounds, play.reply))
    return play


def fan_out(rig: Rig, count: int) -> Play:
    for child in children(count):
        rig.script.add(child, _reads_then(rig, child, CHILD_READS, report(child)))
    return delegation(rig, "parent", children(count))


def delegation(rig: Rig, part: str, names: list[str]) -> Play:
    """Spawns in one message the children of these parts, and needs the report of each."""
    play = Play(part, "YS-FAN-DONE.")
    spawns = [rig.profile.spawn(child_prompt(child), f"Task {child}") for child in names]
    finish = Step(chunks=[play.reply], expects=list(map(report, names)), wait=rig.profile.wait)
    rig.script.add(part, [Step(calls=spawns), finish])
    return play


def children(count: int) -> list[str]:
    return [f"c{n:03}" for n in range(count)]


def report(child: str) -> str:
    return f"YS-REPORT-{child}."


def words(count: int) -> list[str]:
    """Distinct chunks, so that order is checked and no repetition guard trips."""
    return [f" w{n:05}" for n in range(count)]


def _reads_then(rig: Rig, part: str, count: int, closing: str) -> list[Step]:
    """Reads of `count` distinct files; each next request must carry the last file's text."""
    steps: list[Step] = []
    expects: list[str] = []
    for n in range(count):
        path = rig.work / f"{part}-{n:03}.txt"
        token = f"YS-FILE-{hashlib.sha256(path.name.encode()).hexdigest()[:16]}"
        path.write_text(f"{token}\n" + "A short line of plain text.\n" * 8)
        steps.append(Step(calls=[rig.profile.read(path)], expects=expects))
        expects = [token]
    return [*steps, Step(chunks=[closing], expects=expects)]
