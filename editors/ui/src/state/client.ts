// The ACP client: the connection, the sessions that it has opened, and the prompts that wait.

import type * as acp from "@agentclientprotocol/sdk";
import { effect, signal } from "@preact/signals";

import type { BusyChat, SessionState } from "../api";
import { type Attachment, type Shell, Unauthorized } from "../shell";
import { Draft } from "./draft";
import type { Method, Params, Result } from "./methods";
import { type Reply, Rpc, messageOf } from "./rpc";
import { MAX_WHOLE_LIST, isUnfinished } from "./task";
import type { Thread } from "./thread";
import { Threads } from "./threads";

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
  /** The chats in which something runs. */
  readonly busyChats = signal<BusyChat[]>([]);
  /** What went wrong last, outside any chat. */
  readonly problem = signal<string | undefined>(undefined);
  /** Goes up when the list of sessions may have changed. */
  readonly historyVersion = signal(0);
  /** Goes up by the clock, while the page is seen. */
  readonly ticks = signal(0);
  private readonly drafts = new Map<string, Draft>();
  private rpc = new Rpc(() => false);
  private readonly threads = new Threads(this.request.bind(this), (thread, error) => {
    if (this.thread.value === thread) this.thread.value = undefined;
    this.report(error);
  });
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
    await work.catch((error) => this.report(error));
  }

  private report(error: unknown): void {
    if (this.link.value.is === "up") this.problem.value = messageOf(error);
  }

  attach(given: (File | Attachment)[]): Promise<void> {
    return this.attempt(this.draft.attachAll(given));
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
    await this.followBusyChats();
  }

  /** Without an id, a new chat in the folder of the one on screen. */
  async open(id?: string): Promise<void> {
    this.pane.value = "chat";
    await this.show(id);
  }

  async delete(sessionId: string): Promise<void> {
    const deleted = this.request("session/delete", { sessionId }).then(() => {
      this.threads.forget(sessionId);
      this.historyVersion.value++;
      return this.thread.value?.id === sessionId ? this.show() : undefined;
    });
    await this.attempt(deleted);
  }

  /** Leaves a chat that has not begun for one in `cwd`, and takes its draft along. */
  startOver(cwd: string): Promise<void> {
    return this.present(this.threads.create(cwd), this.draft);
  }

  /** For a chat whose folder is gone. */
  async move({ id: sessionId }: Thread, cwd: string): Promise<void> {
    const moved = this.request("_coddy/session/move", { sessionId, cwd });
    await this.present(moved.then(() => this.threads.load(sessionId, this.cwd)));
    this.historyVersion.value++;
  }

  private show(id?: string): Promise<void> {
    const last = this.thread.value?.state.value;
    const isUsable = last && !last.folderIsGone && !last.parentSessionId;
    const cwd = isUsable && !this.shell.hasOneProject ? last.cwd : this.cwd;
    return this.present(id ? this.threads.load(id, this.cwd) : this.threads.create(cwd));
  }

  private async present(opening: Promise<Thread>, earlier = this.drafts.get("")): Promise<void> {
    const turn = ++this.openings;
    const show = (thread: Thread) => {
      if (turn !== this.openings) return;
      [this.thread.value, this.newJob.value] = [thread, undefined];
      if (earlier) this.draft.takeOver(earlier);
      this.shell.showSession(thread.id);
      void this.refresh(thread);
    };
    await this.attempt(opening.then(show));
  }

  /** Sends the draft. During a turn it joins that turn. */
  async say(thread: Thread): Promise<void> {
    const { draft } = this;
    const [text, attachments] = [draft.text.value.trim(), draft.attachments.value];
    const attached = attachments.map((it) => it.block);
    const prompt: acp.ContentBlock[] = text ? [{ type: "text", text }, ...attached] : attached;
    [draft.text.value, draft.attachments.value] = ["", []];
    const { length } = thread.entries.value;
    prompt.forEach((block) => thread.addPrompt(block));
    thread.openPrompts.value++;
    thread.sent.value++;
    try {
      await this.request("session/prompt", { sessionId: thread.id, prompt });
    } catch (error) {
      thread.add({ kind: "error", text: messageOf(error) });
      const isUnanswered = thread.entries.value.length <= length + prompt.length;
      if (isUnanswered && draft.isEmpty)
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
    this.takeState(thread, state);
    thread.tasks.value = tasks;
    thread.omittedTasks.value = omitted ?? 0;
    if (tasks.length > MAX_WHOLE_LIST) thread.listsAllTasks.value = false;
    if (state.inTurn || tasks.some(isUnfinished)) this.pollWithin(POLL_MS);
  }

  private takeState(thread: Thread, state: SessionState): void {
    if (state.title !== thread.state.value?.title) this.historyVersion.value++;
    if (thread.isFor(state)) thread.setState(state);
    else if (thread === this.thread.value) void this.show(thread.id);
  }

  /** So that the prompts of chats that are not on screen arrive too. */
  private async followBusyChats(): Promise<void> {
    const busy = await this.request("_coddy/sessions/busy", {}).catch(() => undefined);
    if (!busy) return;
    this.busyChats.value = busy.sessions;
    const asking = busy.sessions.filter((chat) => chat.asks);
    await this.threads.follow(asking).catch((error) => this.report(error));
  }

  private tick(): void {
    const { is } = this.link.value;
    if (is === "down" && this.shell.isLasting && !this.isDialling) void this.dial();
    if (is !== "up") return;
    void this.followBusyChats();
    if (document.hidden) return;
    this.ticks.value++;
    const thread = this.thread.value;
    // The config or the folder may have changed, which no update tells.
    if (thread && !this.poll) {
      this.request("_coddy/session/state", { sessionId: thread.id }).then(
        (state) => this.takeState(thread, state),
        () => undefined,
      );
    }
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
