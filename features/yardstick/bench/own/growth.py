"""How a cost grows with the length of a session, and with the size of a tool's argument."""

from .. import plays
from ..acp import Failure
from ..plays import Play
from ..rig import Rig
from ..script import Exchange, Step
from ..wire import ToolUse
from ..workloads import Samples, Workload, greeted
from .interfaces import stdio

ROUNDS = 2_000
WINDOWS = {"early": (100, 200), "late": (ROUNDS - 100, ROUNDS)}
ARGUMENT_MEGABYTES = (1, 10)
PIECE = 32
LINE = 'let line_{:07} = "some text, with quotes";\n'


async def long_session(rig: Rig) -> Samples:
    rig.script.keeps_bodies = False
    play = plays.tool_loop(rig, ROUNDS)
    edges = {edge for window in WINDOWS.values() for edge in window}
    cpu, size = {}, {}
    async with greeted(rig) as session:

        def note(exchange: Exchange) -> None:
            size[exchange.step] = exchange.size
            if exchange.step in edges:
                cpu[exchange.step] = session.agent.tree.cpu()

        rig.script.on_request = note
        await session.turn("long-session", play)

    measured = {}
    for name, (first, last) in WINDOWS.items():
        round_cpu, request = (cpu[last] - cpu[first]) / (last - first), size[(first + last) // 2]
        measured[f"{name}_round_cpu_ms"] = round_cpu * 1e3
        measured[f"{name}_request_kib"] = request / 2**10
    for name, metric in (("cpu", "round_cpu_ms"), ("request", "request_kib")):
        measured[f"{name}_growth"] = measured[f"late_{metric}"] / measured[f"early_{metric}"]
    measured["rss_mib"] = session.samples["long-session/rss_mib"]
    return {f"long-session/{metric}": value for metric, value in measured.items()}


async def argument(rig: Rig) -> Samples:
    samples = {}
    for megabytes in ARGUMENT_MEGABYTES:
        own = rig.another(f"{megabytes}mb")
        lines = megabytes * 10**6 // len(LINE.format(0))
        file, content = own.work / "large.rs", "".join(map(LINE.format, range(lines)))
        call = ToolUse("write", {"path": str(file), "content": content}, piece=PIECE)
        play = Play("write", "YS-WRITTEN.")
        own.script.add(play.part, [Step(calls=[call]), Step(chunks=[play.reply])])
        async with stdio(own) as turn:
            await turn(plays.greeting(own))
            cost = await turn(play)
        if not file.is_file() or file.read_text() != content:
            raise Failure(f"the file of {megabytes} MB was not written whole")
        samples[f"argument/{megabytes}mb_wall_ms"] = cost.wall * 1e3
        samples[f"argument/{megabytes}mb_cpu_ms"] = cost.cpu * 1e3
        samples[f"argument/{megabytes}mb_rss_mib"] = cost.rss / 2**20
    small, large = (samples[f"argument/{megabytes}mb_cpu_ms"] for megabytes in ARGUMENT_MEGABYTES)
    return samples | {"argument/cpu_growth": large / small}


WORKLOADS: dict[str, Workload] = {"long-session": long_session, "argument": argument}
