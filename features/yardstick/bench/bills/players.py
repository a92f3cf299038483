"""Who plays the jobs: each agent with its cache, and the ways in which it can delegate."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from .. import profiles, wire
from ..profiles import CODDY_CONFIG_FILE, Profile
from . import cache


@dataclass(frozen=True)
class Abilities:
    """Arguments of a spawn, and names. An agent that lacks one does the job the plain way."""

    fork: Mapping[str, object] | None = None
    isolation: Mapping[str, object] | None = None
    files: str | None = None  # the argument that attaches files
    workflow: str | None = None  # the tool that runs a script of spawns


@dataclass(frozen=True)
class Player:
    profile: Profile
    rules: cache.Rules
    can: Abilities


_WORKTREE = {"isolation": "worktree"}
_CODDY = Abilities(fork={"fork": True}, isolation=_WORKTREE, files="files", workflow="run_workflow")
# Codex's fork leaves out the results of tools, so its children have to read again.
_PEERS = {
    "claude": Abilities(fork={"subagent_type": "fork"}, isolation=_WORKTREE, workflow="Workflow")
}
_PEER_SETTINGS = {"claude": {"CLAUDE_CODE_FORK_SUBAGENT": "1"}}


@dataclass(frozen=True)
class Api:
    provider: str
    base: str
    model: str
    wire: wire.Wire
    rules: cache.Rules


JUDGED_API = "messages"
APIS = {
    JUDGED_API: Api("anthropic", "@URL@", wire.MODEL, wire.messages, cache.at_marks),
    "responses": Api(
        "openai_responses", "@URL@/v1", "gpt-5.6-sol", wire.responses, cache.at_marks_and_end
    ),
    "chat": Api("openai", "@URL@/v1", "gpt-5.4", wire.chat_completions, cache.in_steps),
}


def coddy(binary: Path, api: Api) -> Player:
    files = {CODDY_CONFIG_FILE: profiles.coddy_config(api.provider, api.base, api.model)}
    return Player(replace(profiles.coddy(binary), wire=api.wire, files=files), api.rules, _CODDY)


def peer(name: str, profile: Profile) -> Player:
    profile = replace(profile, env={**profile.env, **_PEER_SETTINGS.get(name, {})})
    return Player(profile, cache.any_prefix, _PEERS.get(name, Abilities()))
