"""Prices the jobs for coddy and its peers, and prints the tables."""

import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..acp import Failure
from ..report import aligned
from . import growth
from .jobs import JOBS
from .play import bill
from .players import JUDGED_API, Player
from .price import Bill

# A bill depends on the peer's version and not on the machine, so it can be kept.
RECORDED = Path(__file__).with_name("peers.json")
ROWS = [*JOBS, *growth.SETUPS]


@dataclass
class Run:
    timeout: float
    faults: list[str] = field(default_factory=list)  # coddy's: failures and missed targets

    def bills(
        self,
        ours: Mapping[str, Player],
        theirs: Mapping[str, Player],
        jobs: Sequence[str],
        *,
        record: bool,
    ) -> list[str]:
        recorded: dict[str, dict[str, int]] = json.loads(RECORDED.read_text())
        peers = list(theirs or dict.fromkeys(peer for row in recorded.values() for peer in row))
        lines = [["", *ours, *peers, "ratio", "target"]]
        for job in jobs:
            own = {api: self._bill(api, player, job) for api, player in ours.items()}
            played = {name: self._bill(name, it, job, is_ours=False) for name, it in theirs.items()}
            totals = {name: each.total for name, each in played.items() if each}
            if record:
                recorded.setdefault(job, {}).update(totals)
                RECORDED.write_text(json.dumps(recorded, indent=2) + "\n")
            if not theirs:
                totals = recorded.get(job, {})
            cells = [f"{it.total} ({it.cached:.0%})" if it else "failed" for it in own.values()]
            cells += [str(totals.get(peer, "-")) for peer in peers]
            lines.append([job, *cells, *self._verdict(job, own.get(JUDGED_API), totals)])
        legend = [
            "In plain input tokens (the share of input that was read from the cache).",
            f"The ratio is of coddy on {JUDGED_API} to the best peer.",
            *([] if theirs else ["The peers' bills are the recorded ones; --peers runs them."]),
        ]
        return [*aligned(lines), *legend, ""]

    def growth(self, player: Player, setups: Sequence[str]) -> list[str]:
        lines, plain = [["first request", "parent", "child", "target"]], None
        for name in dict.fromkeys([growth.PLAIN, *setups]):
            try:
                sizes = growth.first_requests(player.profile, growth.SETUPS[name], self.timeout)
            except Failure as error:
                self.faults.append(f"FAILED {name}: {error}")
                if plain is None:
                    return []
                continue
            plain = plain or sizes
            ratios = [size / base for size, base in zip(sizes, plain, strict=True)]
            if max(ratios) >= growth.TARGET:
                self.faults.append(f"MISSED {name}: {max(ratios):.2f} is not under {growth.TARGET}")
            cells = [f"{size} ({ratio:.2f}x)" for size, ratio in zip(sizes, ratios, strict=True)]
            lines.append([name, *cells, "-" if name == growth.PLAIN else f"{growth.TARGET:g}x"])
        return [*aligned(lines), f"In bytes (the ratio to {growth.PLAIN}).", ""]

    def _bill(self, name: str, player: Player, job: str, *, is_ours: bool = True) -> Bill | None:
        if JOBS[job].is_isolated and not player.can.isolation:
            return None
        try:
            found = bill(player, JOBS[job], self.timeout)
        except Failure as error:
            print(f"{name} {job}: {error}", file=sys.stderr)
            if is_ours:
                self.faults.append(f"FAILED {job} on {name}: {error}")
            return None
        print(f"{name} {job}: {found.total}", file=sys.stderr)
        return found

    def _verdict(self, job: str, own: Bill | None, peers: Mapping[str, int]) -> list[str]:
        target = JOBS[job].target
        ratio = round(own.total / min(peers.values()), 2) if own and peers else None
        if ratio and target and ratio > target:
            self.faults.append(f"MISSED {job}: {ratio:.2f} is over {target:.2f}")
        return [f"{figure:.2f}" if figure else "-" for figure in (ratio, target)]
