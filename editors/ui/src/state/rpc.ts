// JSON-RPC over a shell's channel.

import type { Channel } from "../shell";

interface Incoming {
  id?: string | number;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { message: string };
}

export type Reply = (result: object) => void;
/** False when there is no such method. */
type Handler = (method: string, params: unknown, reply: Reply) => boolean;

export class Rpc {
  channel?: Channel;
  private readonly open = new Map<string | number, (response: Incoming) => void>();
  // An agent can outlive a page, and must not mistake the next page's requests for this one's.
  private readonly prefix = Math.random().toString(36).slice(2);
  private count = 0;

  constructor(private readonly handle: Handler) {}

  request<T>(method: string, params: object): Promise<T> {
    if (!this.channel) return Promise.reject(new Error("coddy is not connected"));
    const id = `${this.prefix}-${++this.count}`;
    return new Promise((resolve, reject) => {
      this.open.set(id, ({ result, error }) =>
        error ? reject(new Error(error.message)) : resolve(result as T),
      );
      this.send({ id, method, params });
    });
  }

  send(message: object): void {
    this.channel?.send({ jsonrpc: "2.0", ...message });
  }

  receive(message: unknown): void {
    const { id, method, params } = message as Incoming;
    if (method) {
      const isKnown = this.handle(method, params, (result) => this.send({ id, result }));
      if (!isKnown && id !== undefined) {
        this.send({ id, error: { code: -32601, message: `unknown method ${method}` } });
      }
    } else if (id !== undefined) {
      this.open.get(id)?.(message as Incoming);
      this.open.delete(id);
    }
  }

  /** Fails every request that is still open. */
  close(reason: string): void {
    this.channel?.close();
    this.channel = undefined;
    this.open.forEach((settle) => settle({ error: { message: reason } }));
    this.open.clear();
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
