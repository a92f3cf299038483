// One session as the chat shows it: its updates, folded into entries.

import type * as acp from "@agentclientprotocol/sdk";
import { signal } from "@preact/signals";

import type { Extras, SessionState } from "../api";
import { extrasOf } from "./methods";
import type { Task } from "./task";

/** Updates that come within this time are drawn together. */
const FRAME_MS = 32;
const MAX_LIVE_OUTPUT_CHARS = 16_000;

interface Words {
  kind: "user" | "agent" | "thought" | "notice" | "error";
  text: string;
}

export interface Call {
  kind: "call";
  call: acp.ToolCall;
  /** Those of the call and of all its updates. */
  extras: Extras;
  /** What a running command has printed. */
  output?: string;
}

/** Replaced on each change, so that an unchanged one need not be drawn again. */
export type Entry = Words | Call;

export class Thread {
  readonly entries = signal<readonly Entry[]>([]);
  readonly options = signal<acp.SessionConfigOption[]>([]);
  readonly commands = signal<acp.AvailableCommand[]>([]);
  readonly plan = signal<acp.PlanEntry[]>([]);
  readonly usage = signal<acp.UsageUpdate | undefined>(undefined);
  readonly state = signal<SessionState | undefined>(undefined);
  readonly tasks = signal<Task[]>([]);
  /** Agents of workflows that `tasks` leaves out. */
  readonly omittedTasks = signal(0);
  readonly listsAllTasks = signal(false);
  readonly isLoading = signal(false);
  /** How many prompts this page has sent, and how many of them have no response yet. */
  readonly sent = signal(0);
  readonly openPrompts = signal(0);
  private readonly all: Entry[] = [];
  private readonly places = new Map<string, number>();
  private frame?: ReturnType<typeof setTimeout>;

  constructor(readonly id: string) {}

  apply(update: acp.SessionUpdate): void {
    switch (update.sessionUpdate) {
      case "user_message_chunk":
        return this.add({ kind: "user", text: textOf(update.content) });
      case "agent_message_chunk":
        if (extrasOf(update).notice)
          return this.add({ kind: "notice", text: textOf(update.content) });
        return this.extend("agent", textOf(update.content));
      case "agent_thought_chunk":
        // Such as why a request failed, and when it is made again.
        if (extrasOf(update).notice)
          return this.add({ kind: "notice", text: textOf(update.content) });
        return this.extend("thought", textOf(update.content));
      case "tool_call":
        this.places.set(update.toolCallId, this.all.length);
        return this.add({ kind: "call", call: update, extras: extrasOf(update) });
      case "tool_call_update":
        return this.patch(update);
      case "plan":
        this.plan.value = update.entries;
        return;
      case "available_commands_update":
        this.commands.value = update.availableCommands;
        return;
      case "config_option_update":
        this.options.value = update.configOptions;
        return;
      case "usage_update":
        this.usage.value = update;
    }
  }

  add(entry: Entry): void {
    this.put(this.all.length, entry);
  }

  draw(): void {
    clearTimeout(this.frame);
    this.frame = undefined;
    this.entries.value = [...this.all];
  }

  private extend(kind: Words["kind"], text: string): void {
    const last = this.all.at(-1);
    if (last?.kind === kind) this.put(this.all.length - 1, { kind, text: last.text + text });
    else this.add({ kind, text });
  }

  private patch(update: acp.ToolCallUpdate): void {
    const place = this.places.get(update.toolCallId) ?? -1;
    const known = this.all[place];
    if (known?.kind !== "call") return;
    const given = Object.entries(update).filter(([, value]) => value !== null);
    const printed = update._meta?.terminal_output as { data: string } | undefined;
    const output = (known.output ?? "") + (printed?.data ?? "");
    this.put(place, {
      kind: "call",
      call: { ...known.call, ...Object.fromEntries(given) },
      extras: { ...known.extras, ...extrasOf(update) },
      output: output.slice(-MAX_LIVE_OUTPUT_CHARS),
    });
  }

  private put(place: number, entry: Entry): void {
    this.all[place] = entry;
    if (!this.isLoading.peek()) this.frame ??= setTimeout(() => this.draw(), FRAME_MS);
  }
}

export function textOf(block: acp.ContentBlock): string {
  switch (block.type) {
    case "text":
      return block.text;
    case "resource":
      return `Attached: ${block.resource.uri.replace(/^.*\//, "").replace(/#L(\d+).*/, ":$1")}`;
    case "resource_link":
      return `Attached: ${block.name}`;
    default:
      return `Attached: ${block.type}`;
  }
}
