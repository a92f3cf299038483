// What the composer offers to complete: commands after `/`, and subagents and files after `@`.

import type { AvailableCommand } from "@agentclientprotocol/sdk";
import { useEffect, useState } from "preact/hooks";

import type { Subagent } from "../api";
import { useClient } from "../parts/context";
import type { Attachment } from "../shell";
import { linkTo } from "../state/attachment";
import type { Thread } from "../state/thread";

export interface Offer {
  /** Takes the place of the word before the caret. */
  word: string;
  description: string;
  attachment?: Attachment;
}

/** The offers for `typed`, which ends at the caret. They are stale until the agent has answered. */
export function useOffers(thread: Thread, typed: string): { offers: Offer[]; isStale: boolean } {
  const client = useClient();
  const cwd = thread.state.value?.cwd;
  const query = cwd && /(?:^|\s)@(\S*)$/.exec(typed)?.[1];
  const isMention = cwd !== undefined && query !== undefined;
  const [agents, setAgents] = useState<Subagent[]>();
  const [found, setFound] = useState<{ query: string; paths: string[] }>();

  // A list that cannot be read offers nothing, and must not get in the way of typing.
  useEffect(() => {
    if (!isMention) return setFound(undefined);
    client.request("_coddy/agents/list", { cwd }).then(
      ({ items }) => setAgents(items.filter((it) => it.trusted && !it.hidden)),
      () => setAgents([]),
    );
  }, [isMention, cwd]);
  useEffect(() => {
    if (!isMention) return;
    let isWanted = true;
    void client
      .request("_coddy/files/find", { cwd, query })
      .catch(() => ({ paths: [] }))
      .then(({ paths }) => isWanted && setFound({ query, paths }));
    return () => void (isWanted = false);
  }, [query, cwd]);

  if (!isMention) return { offers: commandsFor(typed, thread.commands.value), isStale: false };
  if (!found || !agents) return { offers: [], isStale: true };
  const files = found.paths.map((path) => ({
    word: `@${path}`,
    description: "",
    attachment: linkTo(path, cwd),
  }));
  const offers = [...agentsFor(found.query, agents, found.paths), ...files];
  return { offers, isStale: found.query !== query };
}

/** None once a whole name is typed, so that Enter sends `/plan` and does not make it `/planner`. */
function commandsFor(typed: string, commands: AvailableCommand[]): Offer[] {
  const start = /^\/(\S*)$/.exec(typed)?.[1];
  if (start === undefined || commands.some(({ name }) => name === start)) return [];
  return commands
    .filter(({ name }) => name.startsWith(start))
    .map(({ name, description }) => ({ word: `/${name}`, description }));
}

/** A file or folder of the same name would win over a plain `@name`. */
function agentsFor(query: string, agents: Subagent[], paths: string[]): Offer[] {
  const isTaken = (name: string) => paths.some((path) => path.split("/")[0] === name);
  return agents
    .filter(({ name }) => name.startsWith(query.toLowerCase().replace(/^agent-/, "")))
    .map(({ name, description }) => ({
      word: isTaken(name) ? `@agent-${name}` : `@${name}`,
      description: `Subagent · ${description}`,
    }));
}
