"""The bill of a script that was played, in units of one plain input token."""

import json
import math
from dataclasses import dataclass

from ..script import Script
from .cache import Rules
from .request import BYTES_A_TOKEN

READ, WRITE, OUTPUT = 0.1, 1.25, 5
# From a request to the start of its reply. Only then can others read what it left in the cache.
PREFILL_SECONDS = 0.4


@dataclass(frozen=True)
class Bill:
    total: int
    cached: float  # the share of the input that was read from the cache


def price(script: Script, rules: Rules) -> Bill:
    readable_at: dict[bytes, float] = {}
    sent = read = 0.0
    for exchange in script.log:
        use = rules(json.loads(exchange.body))
        found = (it for it in use.looks_for if readable_at.get(it.digest, math.inf) <= exchange.at)
        sent += use.tokens
        read += max((prefix.tokens for prefix in found), default=0)
        for prefix in use.leaves:
            readable_at.setdefault(prefix.digest, exchange.at + PREFILL_SECONDS)
    written = sum(
        len("".join(step.chunks)) + sum(len(json.dumps(call.arguments)) for call in step.calls)
        for step in script.steps()
    )
    total = read * READ + (sent - read) * WRITE + written / BYTES_A_TOKEN * OUTPUT
    return Bill(round(total), read / sent)
