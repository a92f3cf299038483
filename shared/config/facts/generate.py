"""Writes table.tsv, the facts about models, from the catalogue in @earendil-works/pi-ai.

    python3 shared/config/facts/generate.py [PACKAGE.tgz]

Without an argument, npm fetches the version that is named below. One package always gives the
same bytes. src/facts/table.rs reads the columns.
"""

import json
import re
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

PACKAGE = "@earendil-works/pi-ai"
VERSION = "1.11.0"

# Our name for each vendor, and the package's. src/vendors.rs has their addresses.
VENDORS = {
    "anthropic": "anthropic",
    "cerebras": "cerebras",
    "deepseek": "deepseek",
    "fireworks": "fireworks",
    "gemini": "google",
    "groq": "groq",
    "mistral": "mistral",
    "moonshot": "moonshotai",
    "openai": "openai",
    "openrouter": "openrouter",
    "together": "together",
    "xai": "xai",
}
LEVELS = ("minimal", "low", "medium", "high", "xhigh", "max")
USUAL_LEVELS = ("low", "medium", "high")
# The newest model of each of these families comes first in a picker.
LEADING_FAMILIES = re.compile(
    r"claude-(fable|opus|sonnet|haiku)|gpt-(astra|sol|terra|luna)|deepseek-(v-)?(pro|flash)"
    r"|gemini-(argon|carbon|neon|flash)|kimi-k(-code)?|glm|grok"
)
SNAPSHOT = re.compile(r"-(\d{4}|\d{8}|\d{4}-\d\d-\d\d)$")
# Anthropic gave its older models no more than this without a beta header.
OLDER_CLAUDE_CONTEXT = 200_000
# The most that OpenAI lets a model write, by whether it reasons. OpenRouter may state more.
OLDER_GPT_OUTPUT = {False: 32_768, True: 128_000}

Json = dict[str, Any]


@dataclass(frozen=True)
class Row:
    vendor: str
    id: str
    context: int
    output: int
    prices: str
    levels: list[str]
    max_images: int | None
    thinking_format: str
    flags: set[str] = field(default_factory=set)

    def line(self) -> str:
        columns = [
            self.vendor,
            self.id,
            self.context,
            self.output,
            self.prices,
            ",".join(self.levels),
            self.max_images,
            self.thinking_format,
            ",".join(sorted(self.flags)),
        ]
        return "\t".join(str(column or "-") for column in columns) + "\n"


def prices(cost: Json) -> str:
    """`above:input/output/read/write` for each tier. The catalogue has 0 for what it lacks."""
    if cost["input"] <= 0:
        return ""
    tiers = sorted([cost, *cost.get("tiers", [])], key=lambda it: it.get("inputTokensAbove", 0))
    keys = ("input", "output", "cacheRead", "cacheWrite")
    return ",".join(
        f"{tier.get('inputTokensAbove', 0)}:" + "/".join(f"{tier[key]:g}" for key in keys)
        for tier in tiers
    )


def levels(model: Json) -> list[str]:
    named = model.get("thinkingLevelMap", {})
    offered = [level for level in LEVELS if named.get(level, level in USUAL_LEVELS)]
    return offered if model["reasoning"] else []


def flags(vendor: str, model: Json) -> set[str]:
    compat, name = model.get("compat", {}), model["id"].split("/")[-1]
    is_claude = name.startswith("claude-")
    is_openai_reasoner = model["reasoning"] and re.match(r"gpt-(?!oss)|o\d|chat-latest", name)
    # The catalogue is silent on these, whose makers document that they always reason.
    always_reasons = re.match(r"gemini-2\.5-pro|gpt-oss|o\d|chat-latest", name)
    can_stop = model.get("thinkingLevelMap", {}).get("off", not always_reasons)
    # OpenRouter documents that it passes breakpoints on to GPT-5.6 and later.
    is_routed_with_marks = vendor == "openrouter" and re.match(r"gpt-(5\.[6-9]|[6-9])", name)
    holds = {
        "images": "image" in model["input"],
        "off": model["reasoning"] and can_stop,
        "adaptive": compat.get("forceAdaptiveThinking"),
        "bound": is_claude and compat.get("supportsMidConvoEffort"),
        "no-temp": compat.get("supportsTemperature") is False,
        "temp-if-off": is_claude or is_openai_reasoner,
        "reasoning-content": compat.get("requiresReasoningContentOnAssistantMessages"),
        "breakpoints": compat.get("supportsExplicitPromptCacheMode") or is_routed_with_marks,
        "cache-control": is_claude or compat.get("cacheControlFormat") == "anthropic",
        "completion-tokens": vendor == "openai",
    }
    return {flag for flag, is_set in holds.items() if is_set}


def read(package: tarfile.TarFile, path: str) -> Json:
    file = package.extractfile(f"package/{path}")
    if file is None:
        sys.exit(f"{path} is not a file of the package")
    content: Json = json.load(file)
    return content


def rows_of(package: tarfile.TarFile, vendor: str) -> Iterator[Row]:
    for models in read(package, f"dist/providers/data/{VENDORS[vendor]}.json").values():
        for model in models.values():
            if model["type"] != "chat" or model["id"].endswith(":batch"):
                continue
            thinking_format = model.get("compat", {}).get("thinkingFormat", "")
            yield Row(
                vendor=vendor,
                id=model["id"],
                context=model["contextWindow"],
                output=model["maxTokens"],
                prices=prices(model["cost"]),
                levels=levels(model),
                max_images=model.get("inputLimits", {}).get("images", {}).get("maxPerRequest"),
                thinking_format=vendor if vendor == "openrouter" else thinking_format,
                flags=flags(vendor, model),
            )


def older_models(rows: list[Row]) -> Iterator[Row]:
    """What the makers' own lists have dropped, but OpenRouter and other gateways still serve."""
    known = {(row.vendor, row.id) for row in rows}
    for row in rows:
        maker, _, name = row.id.partition("/")
        if row.vendor != "openrouter" or ":" in name:
            continue
        older = replace(row, vendor=maker, id=name, thinking_format="", flags=row.flags | {"old"})
        if maker == "anthropic":
            context = row.context if "adaptive" in row.flags else OLDER_CLAUDE_CONTEXT
            older = replace(older, id=name.replace(".", "-"), context=context)
        elif maker == "openai" and re.match(r"gpt-\d|o\d", name):
            older = replace(older, output=min(row.output, OLDER_GPT_OUTPUT[bool(row.levels)]))
            older.flags.add("completion-tokens")
        else:
            continue
        if (older.vendor, older.id) not in known:
            yield older


def mark_leading(rows: list[Row]) -> None:
    newest: dict[tuple[str, str], tuple[list[int], Row]] = {}
    for row in rows:
        name = row.id.split("/")[-1].lower()
        family = "-".join(re.findall(r"[a-z]+", name))
        is_plain = "old" not in row.flags and not SNAPSHOT.search(name)
        if is_plain and LEADING_FAMILIES.fullmatch(family):
            version = [int(number) for number in re.findall(r"\d+", name)]
            # Grok 4.20 came before 4.3.
            version[1:2] = [int(str(minor)[0]) for minor in version[1:2]]
            key = (row.vendor, family)
            if key not in newest or version > newest[key][0]:
                newest[key] = (version, row)
    for _, row in newest.values():
        row.flags.add("leading")


def table(archive: Path) -> str:
    with tarfile.open(archive) as package:
        version = read(package, "package.json")["version"]
        if version != VERSION:
            sys.exit(f"{archive} is version {version}; set VERSION here and in NOTICE to use it")
        rows = [row for vendor in VENDORS for row in rows_of(package, vendor)]
    rows += list(older_models(rows))
    mark_leading(rows)
    unique = {(row.vendor, row.id): row for row in rows}
    credit = f"# Written by generate.py from {PACKAGE} {VERSION}. See NOTICE.\n"
    return credit + "".join(unique[key].line() for key in sorted(unique))


def fetch(folder: str) -> Path:
    command = ["npm", "pack", "--silent", "--ignore-scripts", f"{PACKAGE}@{VERSION}"]
    return Path(folder, subprocess.check_output(command, cwd=folder, text=True).strip())


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(sys.argv[1]) if len(sys.argv) > 1 else fetch(folder)
        Path(__file__).with_name("table.tsv").write_bytes(table(archive).encode())


if __name__ == "__main__":
    main()
