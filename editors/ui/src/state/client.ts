// The ACP client: the connection, the sessions that it has opened, and the prompts that wait.

import type * as acp from "@agentclientprotocol/sdk";
import { effect, signal } from "@preact/signals";

import { type Shell, Unauthorized } from "../shell";
import { Draft } from "./draft";
import type { Method, Params, Result } from "./methods";
import { type Reply, Rpc, messageOf } from "./rpc";
import { MAX_WHOLE_LIST, isUnfinished } from "./task";
import { Thread, textOf } from "./thread";

/** How often the tasks are read while something runs, and how soon after an update. */
const POLL_MS = 1000;
const NUDGE_MS = 250;
/** How often what may have begun elsewhere is looked for, or a lost host is tried again. */
const TICK_MS = 3000;

export type Pane = "chat" | "tasks" | "history" | "settings";
type Link = { is: "connecting" | "up" } | { is: "down" | "locked"; reason: string };

export interface Prompt extends acp.RequestPermissionRequest {
  reply: Reply;
}

export class Client {
  readonly link = signal<Link>({ is: "connecting" });
  readonly pane = signal<Pane>("chat");
  readonly thread = signal<Thread | undefined>(undefined);
  /** The file of a job that has no session yet. It is shown while there is no thread. */
  readonly newJob = signal<string | undefined>(undefined);
  readonly prompts = signal<Prompt[]>([]);
  /** What went wrong last, outside any chat. */
  readonly problem = signal<string | undefined>(undefined);
  /** Goes up when the list of sessions may have changed. */
  readonly historyVersion = signal(0);
  /** Goes up by the clock, while the page is seen. */
  readonly ticks = signal(0);
  private readonly drafts = new Map<string, Draft>();
  private rpc = new Rpc(() => false);
  private readonly threads = new Map<string, Thread>();
  /** Of two sessions that are being opened, the one asked for last is shown. */
  private openings = 0;
  private isDialling = false;
  private poll?: { timer: ReturnType<typeof setTimeout>; due: number };

  constructor(readonly shell: Shell) {
    effect(() => shell.announce?.(this.prompts.value.map((it) => it.toolCall.title ?? "")));
    setInterval(() => this.tick(), TICK_MS);
  }

  /** That of the chat on screen. Before there is one, it holds attachments for the first. */
  get draft(): Draft {
    const chat = this.thread.value?.id ?? "";
    const draft = this.drafts.get(chat) ?? new Draft(chat);
    this.drafts.set(chat, draft);
    return draft;
  }

  /** Where new sessions work. */
  get cwd(): string {
    return this.rpc.channel?.cwd ?? "";
  }

  request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    return this.rpc.request(method, params);
  }

  /** Shows the failure of `work`, if any. */
  async attempt(work: Promise<unknown>): Promise<void> {
    this.problem.value = undefined;
    await work.catch((error) => {
      if (this.link.value.is === "up") this.problem.value = messageOf(error);
    });
  }

  async connect(): Promise<void> {
    this.link.value = { is: "connecting" };
    await this.dial();
  }

  private async dial(): Promise<void> {
    this.rpc.close("connecting again");
    this.isDialling = true;
    const rpc = (this.rpc = new Rpc((...message) => this.handle(...message)));
    const lose = (link: Link & { reason: string }) => {
      rpc.close(link.reason);
      if (rpc !== this.rpc) return;
      this.isDialling = false;
      this.link.value = link;
      this.prompts.value = [];
    };
    this.threads.clear();
    try {
      rpc.channel = await this.shell.connect({
        onMessage: (message) => rpc.receive(message),
        onClose: (reason) => lose({ is: "down", reason }),
      });
      const clientCapabilities = { ...this.shell.capabilities, _meta: { terminal_output: true } };
      await rpc.request("initialize", { protocolVersion: 1, clientCapabilities });
    } catch (error) {
      const is = error instanceof Unauthorized ? "locked" : "down";
      return lose({ is, reason: messageOf(error) });
    }
    if (rpc !== this.rpc) return rpc.close("connected again");
    [this.link.value, this.isDialling] = [{ is: "up" }, false];
    await this.show(this.shell.shownSession());
    await this.followBusyChats().catch((error) => (this.problem.value = messageOf(error)));
  }

  /** Without an id, a new chat. */
  async open(id?: string): Promise<void> {
    this.pane.value = "chat";
    await this.show(id);
  }

  async delete(sessionId: string): Promise<void> {
    const deleted = this.request("session/delete", { sessionId }).then(() => {
      this.threads.delete(sessionId);
      this.historyVersion.value++;
      return this.thread.value?.id === sessionId ? this.show() : undefined;
    });
    await this.attempt(deleted);
  }

  private async show(id?: string): Promise<void> {
    const turn = ++this.openings;
    const show = (thread: Thread) => {
      if (turn !== this.openings) return;
      const early = this.drafts.get("")?.attachments.value ?? [];
      this.drafts.delete("");
      [this.thread.value, this.newJob.value] = [thread, undefined];
      early.forEach((attachment) => this.draft.attach(attachment));
      this.shell.showSession(thread.id);
      void this.refresh(thread);
    };
    await this.attempt((id ? this.load(id) : this.create()).then(show));
  }

  /** Sends the draft. During a turn it joins that turn. */
  async say(thread: Thread): Promise<void> {
    const { draft } = this;
    const [text, attachments] = [draft.text.value.trim(), draft.attachments.value];
    const attached = attachments.map((it) => it.block);
    const prompt: acp.ContentBlock[] = [{ type: "text", text }, ...attached];
    [draft.text.value, draft.attachments.value] = ["", []];
    const { length } = thread.entries.value;
    prompt.forEach((block) => thread.add({ kind: "user", text: textOf(block) }));
    thread.openPrompts.value++;
    thread.sent.value++;
    try {
      await this.request("session/prompt", { sessionId: thread.id, prompt });
    } catch (error) {
      thread.add({ kind: "error", text: messageOf(error) });
      const isUnanswered = thread.entries.value.length <= length + prompt.length;
      if (isUnanswered && !draft.text.value)
        [draft.text.value, draft.attachments.value] = [text, attachments];
    }
    await this.refresh(thread);
    thread.openPrompts.value--;
    this.historyVersion.value++;
  }

  cancel(thread: Thread): void {
    this.rpc.send({ method: "session/cancel", params: { sessionId: thread.id } });
    this.pollWithin(NUDGE_MS);
  }

  answer(prompt: Prompt, outcome: acp.RequestPermissionOutcome): void {
    prompt.reply({ outcome });
    this.pollWithin(NUDGE_MS);
    this.prompts.value = this.prompts.value.filter((other) => other !== prompt);
  }

  async choose(thread: Thread, configId: string, value: string): Promise<void> {
    const params = { sessionId: thread.id, configId, value };
    const chosen = this.request("session/set_config_option", params);
    await this.attempt(chosen.then((now) => (thread.options.value = now.configOptions)));
  }

  /** Reads the state and the tasks of a session, and again soon while anything runs. */
  async refresh(thread: Thread): Promise<void> {
    const of = { sessionId: thread.id };
    const read = await Promise.all([
      this.request("_coddy/session/state", of),
      this.request("_coddy/tasks/list", { ...of, all: thread.listsAllTasks.value }),
    ]).catch(() => undefined);
    if (!read) return this.link.value.is === "up" ? this.pollWithin(5 * POLL_MS) : undefined;
    const [state, { tasks, omitted }] = read;
    if (state.title !== thread.state.value?.title) this.historyVersion.value++;
    [thread.state.value, thread.tasks.value] = [state, tasks];
    thread.omittedTasks.value = omitted ?? 0;
    if (tasks.length > MAX_WHOLE_LIST) thread.listsAllTasks.value = false;
    if (state.inTurn || tasks.some(isUnfinished)) this.pollWithin(POLL_MS);
  }

  private async create(): Promise<Thread> {
    const params = { cwd: this.cwd, mcpServers: [] };
    const made = await this.request("session/new", params);
    const thread = new Thread(made.sessionId);
    thread.options.value = made.configOptions ?? [];
    this.threads.set(thread.id, thread);
    return thread;
  }

  /** The thread is there before its replay has ended. */
  private async load(sessionId: string): Promise<Thread> {
    const state = await this.request("_coddy/session/state", { sessionId });
    const known = this.threads.get(sessionId);
    // A child may have been resumed since, as a run that this connection does not follow.
    if (known && (known.isLoading.value || !state.parentSessionId)) return known;
    const thread = new Thread(sessionId);
    [thread.state.value, thread.isLoading.value] = [state, true];
    this.threads.set(sessionId, thread);
    // A child's folder may have been a worktree, which is gone.
    const params = { sessionId, cwd: state.parentSessionId ? this.cwd : state.cwd, mcpServers: [] };
    this.request("session/load", params).then(
      (loaded) => {
        [thread.options.value, thread.isLoading.value] = [loaded.configOptions ?? [], false];
        thread.draw();
      },
      (error) => {
        this.threads.delete(sessionId);
        if (this.thread.value === thread) this.thread.value = undefined;
        this.problem.value = messageOf(error);
      },
    );
    return thread;
  }

  /** So that the prompts of chats that are not on screen arrive too. */
  private async followBusyChats(): Promise<void> {
    const { sessions } = await this.request("_coddy/sessions/busy", {});
    const others = sessions.filter(({ sessionId }) => !this.threads.has(sessionId));
    await Promise.all(others.map((chat) => this.request("session/resume", chat)));
  }

  private tick(): void {
    const { is } = this.link.value;
    if (is === "down" && this.shell.isLasting && !this.isDialling) void this.dial();
    if (is === "up" && !document.hidden) this.ticks.value++;
  }

  private handle(method: string, params: unknown, reply: Reply): boolean {
    if (method === "session/update") this.update(params as acp.SessionNotification);
    else if (method === "session/request_permission") {
      const prompt = { ...(params as acp.RequestPermissionRequest), reply };
      this.prompts.value = [...this.prompts.value.filter((it) => !isSame(it, prompt)), prompt];
      this.pollWithin(NUDGE_MS);
    } else return false;
    return true;
  }

  private update({ sessionId, update }: acp.SessionNotification): void {
    this.threads.get(sessionId)?.apply(update);
    if (update.sessionUpdate === "tool_call_update" && update.status !== "pending") {
      const withdrawn = this.prompts.value.find((it) =>
        isSame(it, { sessionId, toolCall: update }),
      );
      if (withdrawn) this.answer(withdrawn, { outcome: "cancelled" });
    }
    const isPolling = this.thread.value?.tasks.value.some(isUnfinished);
    const hasEnded = "status" in update && ["completed", "failed"].includes(String(update.status));
    this.pollWithin(isPolling && !hasEnded ? POLL_MS : NUDGE_MS);
  }

  pollWithin(delay: number): void {
    const due = Date.now() + delay;
    if (this.poll && this.poll.due <= due) return;
    clearTimeout(this.poll?.timer);
    const timer = setTimeout(() => {
      this.poll = undefined;
      if (this.thread.value) void this.refresh(this.thread.value);
    }, delay);
    this.poll = { timer, due };
  }
}

type AboutCall = Pick<Prompt, "sessionId" | "toolCall">;

function isSame(one: AboutCall, other: AboutCall): boolean {
  return one.sessionId === other.sessionId && one.toolCall.toolCallId === other.toolCall.toolCallId;
}
