"""The jobs. Each writes its files and its script, and gives the parts that the user prompts for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..rig import Rig
from ..script import Step, child_prompt
from ..wire import ToolUse
from .players import Abilities

BRIEF = " Check it for missing error handling, and report each finding with its line and a fix." * 4
LONG, SHORT = 200, 50  # lines of a file
DONE = Step(chunks=["Done."])


@dataclass(frozen=True)
class Stage:
    rig: Rig
    can: Abilities
    is_isolated: bool = False

    def read(self, name: str, lines: int = LONG) -> ToolUse:
        """Writes a file, and gives the call that reads it."""
        path = self.rig.work / f"{name}.py"
        path.write_text("".join(_line(name, n) + "\n" for n in range(lines)))
        # A child that works in a copy names the file from the root of that.
        return self.rig.profile.read(Path(path.name) if self.is_isolated else path)

    def child(
        self, name: str, own: int, first: Sequence[Step] = (), sees: Sequence[str] = ()
    ) -> None:
        """It reads `own` short files, one a round, and must have seen `sees` when it reports."""
        reads = [Step(calls=[self.read(f"{name}{n}", SHORT)]) for n in range(own)]
        self.rig.script.add(name, [*first, *reads, Step(chunks=[_report(name)], expects=sees)])

    def fan_out(self, children: Sequence[str], more: Mapping[str, object] | None) -> list[Step]:
        more = {**(more or {}), **(self.is_isolated and self.can.isolation or {})}
        plain = [self.rig.profile.spawn(child_prompt(c) + BRIEF, f"Task {c}") for c in children]
        spawns = [replace(call, arguments={**call.arguments, **more}) for call in plain]
        reports = [f"YS-REPORT-{child}." for child in children]
        return [Step(calls=spawns), replace(DONE, expects=reports, wait=self.rig.profile.wait)]

    def informed(self, children: Sequence[str], names: Sequence[str]) -> list[Step]:
        """Children that need the files that the parent has read. They are forks, or read again."""
        again = [] if self.can.fork else [self.read_all(names)]
        for child in children:
            self.child(child, 2, again, [_last_line(name) for name in names])
        return self.fan_out(children, self.can.fork)

    def read_all(self, names: Sequence[str]) -> Step:
        return Step(calls=[self.read(name) for name in names])

    def turns(self, *turns: Sequence[Step]) -> list[str]:
        parts = [f"job{n or ''}" for n in range(len(turns))]
        for part, steps in zip(parts, turns, strict=True):
            self.rig.script.add(part, steps)
        return parts


def solo(stage: Stage) -> list[str]:
    return stage.turns([*(Step(calls=[stage.read(f"s{n}")]) for n in range(20)), DONE])


def independent(stage: Stage) -> list[str]:
    children = _names("c", 16)
    for child in children:
        stage.child(child, 3)
    return stage.turns(stage.fan_out(children, None))


def shared(stage: Stage) -> list[str]:
    library = [f"lib{n}" for n in range(10)]
    return stage.turns([stage.read_all(library), *stage.informed(_names("c", 8), library)])


def many(stage: Stage) -> list[str]:
    children = _names("c", 100)
    for child in children:
        steps = [Step(calls=[stage.read(child, SHORT)]), Step(chunks=[_report(child)])]
        stage.rig.script.add(child, steps)
    if not stage.can.workflow:
        return stage.turns(stage.fan_out(children, None))
    # The marker is in two halves, or the parent's own request would pass for a child's.
    script = f"""export const meta = {{name: 'audit', description: 'Audit each file'}}
const names = Array.from({{length: 100}}, (_, n) => 'c' + String(n).padStart(2, '0'))
const reports = await pipeline(names, c => agent('Carry out task YS-' + 'CHILD-' + c + '.{BRIEF}', {{label: c}}))
return 'YS-COUNT-' + reports.filter(Boolean).length"""
    run = Step(calls=[ToolUse(stage.can.workflow, {"script": script})])
    return stage.turns([run, replace(DONE, expects=["YS-COUNT-100"])])


def attached(stage: Stage) -> list[str]:
    """Eight children need four files that the parent knows only by name."""
    library, children = [f"lib{n}" for n in range(4)], _names("c", 8)
    reads = stage.read_all(library)
    for child in children:
        stage.child(child, 2, [] if stage.can.files else [reads], list(map(_last_line, library)))
    files = [f"{name}.py" for name in library[:-1]] + [f"{library[-1]}.py:1-{LONG}"]
    more = {stage.can.files: files} if stage.can.files else None
    return stage.turns(stage.fan_out(children, more))


def late_fork(stage: Stage) -> list[str]:
    """Six turns of four reads each. In the seventh, four children need the first and last files."""
    read = [[f"t{turn}f{n}" for n in range(4)] for turn in range(6)]
    turns = [[*(stage.read_all([name]) for name in names), DONE] for names in read]
    return stage.turns(*turns, stage.informed(_names("c", 4), read[0] + read[-1]))


def twice(stage: Stage) -> list[str]:
    """Two fan-outs of five in one turn. The parent reads three more files between them."""
    first, second = [f"lib{n}" for n in range(5)], [f"more{n}" for n in range(3)]
    spawns, reported = stage.informed(_names("c", 5), first)
    between = replace(reported, chunks=(), calls=stage.read_all(second).calls)
    again = stage.informed(_names("d", 5), first + second)
    # Codex numbers its children through the session, and waits for one by its place in this list.
    again[-1] = replace(again[-1], expects=[*reported.expects, *again[-1].expects])
    return stage.turns([stage.read_all(first), spawns, between, *again])


@dataclass(frozen=True)
class Job:
    write: Callable[[Stage], list[str]]
    target: float | None = None  # the most that it may cost on Messages, to the best peer
    is_isolated: bool = False  # in a git repository, with a copy for each child


JOBS = {
    "solo": Job(solo, 0.85),
    "independent": Job(independent, 0.55),
    "shared": Job(shared, 0.80),
    "many": Job(many, 0.45),
    "attached": Job(attached),
    "isolated": Job(independent, is_isolated=True),
    "isolated-forks": Job(shared, is_isolated=True),
    "late-fork": Job(late_fork),
    "twice": Job(twice),
}


def _names(letter: str, count: int) -> list[str]:
    return [f"{letter}{n:02}" for n in range(count)]


def _line(name: str, number: int) -> str:
    return f"    value_{number:03} = compute(item, '{name:>8}')"


def _last_line(name: str) -> str:
    return _line(name, LONG - 1).strip()


def _report(child: str) -> str:
    return f"YS-REPORT-{child}." + " One finding, with its line and a fix." * 12
