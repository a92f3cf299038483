// The sessions that one connection has opened.

import type { BusyChat } from "../api";
import type { Request } from "./methods";
import { Thread } from "./thread";

export class Threads {
  private readonly known = new Map<string, Thread>();
  /** Opened only so that their prompts arrive. */
  private readonly followed = new Set<string>();

  constructor(
    private readonly request: Request,
    private readonly onFailure: (thread: Thread, error: unknown) => void,
  ) {}

  get(id: string): Thread | undefined {
    return this.known.get(id);
  }

  forget(id: string): void {
    this.known.delete(id);
    this.followed.delete(id);
  }

  clear(): void {
    this.known.clear();
    this.followed.clear();
  }

  async create(cwd: string): Promise<Thread> {
    const made = await this.request("session/new", { cwd, mcpServers: [] });
    const thread = new Thread(made.sessionId);
    thread.options.value = made.configOptions ?? [];
    this.known.set(thread.id, thread);
    return thread;
  }

  /** The thread is there before its replay has ended. `anyFolder` is one that exists. */
  async load(sessionId: string, anyFolder: string): Promise<Thread> {
    const state = await this.request("_coddy/session/state", { sessionId });
    const known = this.known.get(sessionId);
    // A child may have been resumed since, as a run that this connection does not follow.
    const isCurrent = !state.parentSessionId && known?.isFor(state);
    if (known && (known.isLoading.value || isCurrent)) return known;
    const thread = new Thread(sessionId);
    thread.setState(state);
    thread.isLoading.value = true;
    this.known.set(sessionId, thread);
    // A child's folder may have been a worktree, which is gone.
    const cwd = state.parentSessionId ? anyFolder : state.cwd;
    const replay = thread.lacksFolder
      ? this.request("_coddy/session/read", { sessionId })
      : this.request("session/load", { sessionId, cwd, mcpServers: [] }).then(
          (loaded) => (thread.options.value = loaded.configOptions ?? []),
        );
    replay.then(
      () => {
        thread.isLoading.value = false;
        thread.draw();
      },
      (error) => {
        this.forget(sessionId);
        this.onFailure(thread, error);
      },
    );
    return thread;
  }

  /** Each is tried once, so that a failure is told once. */
  async follow(chats: BusyChat[]): Promise<void> {
    const isNew = ({ sessionId: id }: BusyChat) => !this.known.has(id) && !this.followed.has(id);
    const resumed = chats.filter(isNew).map(({ sessionId, cwd }) => {
      this.followed.add(sessionId);
      return this.request("session/resume", { sessionId, cwd });
    });
    await Promise.all(resumed);
  }
}
