// One session as the chat shows it: its updates, folded into entries.

import type * as acp from "@agentclientprotocol/sdk";
import { signal } from "@preact/signals";

import type { Extras, SessionState, TaskId } from "../api";
import type { Attachment } from "../shell";
import { attachmentIn } from "./attachment";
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

interface Attached {
  kind: "attachment";
  attachment: Attachment;
}

/** The model is told that these tasks have ended. */
export interface News {
  kind: "news";
  tasks: TaskId[];
}

/** Replaced on each change, so that an unchanged one need not be drawn again. */
export type Entry = Words | Call | Attached | News;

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
        return this.addPrompt(update.content);
      case "agent_message_chunk":
        return this.hear("agent", update);
      case "agent_thought_chunk":
        return this.hear("thought", update);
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

  /** An unchanged state draws nothing again. */
  setState(state: SessionState): void {
    if (JSON.stringify(state) === JSON.stringify(this.state.peek())) return;
    this.state.value = state;
    if (state.configOptions) this.options.value = state.configOptions as acp.SessionConfigOption[];
  }

  /** Then it can only be read. A child needs no folder. */
  get lacksFolder(): boolean {
    const state = this.state.value;
    return !!state?.folderIsGone && !state.parentSessionId;
  }

  /** False once its folder is back, or it has been given another: it must be opened anew. */
  isFor(now: SessionState): boolean {
    const { cwd } = this.state.value ?? now;
    return cwd === now.cwd && (!this.lacksFolder || now.folderIsGone);
  }

  addPrompt(block: acp.ContentBlock): void {
    const attachment = attachmentIn(block);
    this.add(
      attachment ? { kind: "attachment", attachment } : { kind: "user", text: textOf(block) },
    );
  }

  add(entry: Entry): void {
    this.put(this.all.length, entry);
  }

  draw(): void {
    clearTimeout(this.frame);
    this.frame = undefined;
    this.entries.value = [...this.all];
  }

  private hear(kind: "agent" | "thought", chunk: acp.ContentChunk): void {
    const [{ notice, reports }, text] = [extrasOf(chunk), textOf(chunk.content)];
    const last = this.all.at(-1);
    if (reports) this.add({ kind: "news", tasks: reports });
    else if (notice) this.add({ kind: "notice", text });
    else if (last?.kind === kind) this.put(this.all.length - 1, { kind, text: last.text + text });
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
  return block.type === "text" ? block.text : `Attached: ${attachmentIn(block)?.label}`;
}
