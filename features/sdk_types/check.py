"""Checks the requests that the features recorded against the types of the official SDKs.

Usage: check.py FOLDER

The SDKs describe requests as TypedDicts whose lists are `Iterable`. Pydantic checks those only
when they are consumed, and picks a member of a union before that, so this walks the types itself.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin

from anthropic.types import message_create_params as messages
from anthropic.types.beta import message_create_params as beta_messages
from openai.types.chat import completion_create_params as chat
from openai.types.responses import response_create_params as responses
from typing_extensions import get_type_hints, is_typeddict

REQUEST_TYPES: dict[str, object] = {
    "Chat": chat.CompletionCreateParamsStreaming,
    "Messages": messages.MessageCreateParamsStreaming,
    "Responses": responses.ResponseCreateParamsStreaming,
}
TAGS = ("type", "role")


@dataclass(frozen=True)
class Checker:
    # Other vendors add keys of their own to Chat Completions.
    allows_unknown_keys: bool

    def faults(self, value: object, expected: Any, path: str) -> list[str]:
        origin, arguments = get_origin(expected), get_args(expected)
        if expected in (object, Any):
            return []
        if origin in (Annotated, Required, NotRequired):
            return self.faults(value, arguments[0], path)
        if hasattr(expected, "__value__"):
            return self.faults(value, expected.__value__, path)
        if origin in (Union, UnionType):
            return self.in_union(value, arguments, path)
        if is_typeddict(expected) and isinstance(value, dict):
            return self.in_object(value, expected, path)
        if origin in (dict, Mapping) and isinstance(value, dict):
            return self.in_each(value.values(), arguments[1], f"{path}.*")
        if is_list(origin) and isinstance(value, list):
            return self.in_each(value, arguments[0], f"{path}[]")
        if is_scalar_of(value, expected):
            return []
        return [f"{path}: {json.dumps(value):.60} is no {expected!s:.100}"]

    def in_each(self, values: Iterable[object], expected: object, path: str) -> list[str]:
        texts = (json.dumps(value) for value in values)
        return [fault for text in texts for fault in item_faults(self, text, expected, path)]

    def in_union(self, value: object, members: tuple[object, ...], path: str) -> list[str]:
        outcomes = []
        for member in members:
            if not (faults := self.faults(value, member, path)):
                return []
            outcomes.append(faults)
        # The member that was meant has the value's shape and tag.
        wrong = (f"{path}:", *(f"{path}.{tag}:" for tag in TAGS))
        return min(outcomes, key=lambda it: (any(f.startswith(wrong) for f in it), len(it)))

    def in_object(self, value: dict[str, object], expected: type, path: str) -> list[str]:
        fields = fields_of(expected)
        required = (key for key, hint in fields.items() if get_origin(hint) is Required)
        faults = [f"{path}.{key}: missing" for key in required if key not in value]
        for key, item in value.items():
            if key in fields:
                faults += self.faults(item, fields[key], f"{path}.{key}")
            elif not self.allows_unknown_keys:
                faults.append(f"{path}.{key}: unknown key")
        return faults


@cache
def item_faults(checker: Checker, text: str, expected: object, path: str) -> list[str]:
    """Requests repeat their tools and messages, so each is checked once."""
    return checker.faults(json.loads(text), expected, path)


@cache
def fields_of(typed_dict: type) -> dict[str, object]:
    return get_type_hints(typed_dict, include_extras=True)


def is_list(origin: Any) -> bool:
    is_sequence = getattr(origin, "__name__", "") in ("SequenceNotStr", "Sequence")
    return is_sequence or origin in (list, Iterable)


def is_scalar_of(value: object, expected: object) -> bool:
    if get_origin(expected) is Literal:
        return any(type(value) is type(it) and value == it for it in get_args(expected))
    if expected is float:
        return type(value) in (int, float)
    return expected in (str, int, bool, NoneType) and type(value) is expected


def faults_of(record: dict[str, Any]) -> list[str]:
    is_beta = record["api"] == "Messages" and record["beta"]
    expected = (
        beta_messages.MessageCreateParamsStreaming if is_beta else REQUEST_TYPES[record["api"]]
    )
    return Checker(record["dialect"]).faults(record["body"], expected, record["api"])


def notices_planted_faults(record: dict[str, Any]) -> bool:
    """Guards against a release of an SDK whose types this script would take for `Any`."""
    key = "input" if record["api"] == "Responses" else "messages"
    planted: list[dict[str, object]] = [
        {"role": "user", "content": [{"type": "text", "text": 7}]},
        {"role": "user", "content": "Hi", "colour": "red"},
        {"role": "user"},
    ]
    bodies = ({**record["body"], key: [message]} for message in planted)
    found = (faults_of({**record, "dialect": False, "body": body}) for body in bodies)
    return all(any(f".{key}[]" in fault for fault in faults) for faults in found)


def main(folder: str) -> int:
    counts: Counter[str] = Counter()
    faults: Counter[str] = Counter()
    with (Path(folder) / "requests.jsonl").open(encoding="utf-8") as lines:
        for record in map(json.loads, lines):
            if record["api"] not in counts and not notices_planted_faults(record):
                faults[f"{record['api']}: a planted fault went unnoticed"] += 1
            counts[record["api"]] += 1
            faults.update({f"{fault} ({record['body']['model']})" for fault in faults_of(record)})
    faults.update(f"{api}: no request was recorded" for api in REQUEST_TYPES if api not in counts)
    for fault, count in faults.most_common():
        print(f"{count:6} {fault}")
    print(f"{counts.total()} requests {dict(counts)}, {len(faults)} faults")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
