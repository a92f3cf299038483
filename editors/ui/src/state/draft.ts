// The message that is being written in one chat. It outlasts a reload.

import { type Signal, effect, signal } from "@preact/signals";

import type { Attachment } from "../shell";
import { uploadOf } from "./attachment";
import { messageOf } from "./rpc";

const MAX_ATTACHMENTS = 8;

export class Draft {
  readonly text: Signal<string>;
  readonly attachments: Signal<Attachment[]>;

  constructor(chat: string) {
    this.text = stored<string>(`coddy-words-${chat}`, "");
    this.attachments = stored<Attachment[]>(`coddy-files-${chat}`, []);
  }

  get isEmpty(): boolean {
    return !this.text.value.trim() && this.attachments.value.length === 0;
  }

  /** Throws if there is no room. */
  private attach(attachment: Attachment): void {
    const { block } = attachment;
    const isSameLink = ({ block: other }: Attachment) =>
      block.type === "resource_link" && other.type === block.type && other.uri === block.uri;
    const others = this.attachments.value.filter((it) => !isSameLink(it));
    if (others.length >= MAX_ATTACHMENTS)
      throw new Error(`a message holds ${MAX_ATTACHMENTS} files. Send the rest with the next.`);
    this.attachments.value = [...others, attachment];
  }

  /** Attaches those that it can, and then fails with the reasons for the others. */
  async attachAll(given: (File | Attachment)[]): Promise<void> {
    const problems: string[] = [];
    for (const one of given) {
      const isFull = this.attachments.value.length >= MAX_ATTACHMENTS;
      try {
        this.attach("block" in one ? one : await uploadOf(one));
      } catch (error) {
        const name = "block" in one ? one.label : one.name;
        problems.push(`${name} was not attached: ${messageOf(error)}`);
        if (isFull) break;
      }
    }
    if (problems.length) throw new Error(problems.join(" "));
  }

  /** Empties `other` into this one. */
  takeOver(other: Draft): void {
    this.text.value += other.text.value;
    this.attachments.value = [...this.attachments.value, ...other.attachments.value];
    [other.text.value, other.attachments.value] = ["", []];
  }
}

function stored<T extends { length: number }>(key: string, empty: T): Signal<T> {
  const kept = signal(empty);
  withStorage(
    (storage) => (kept.value = (JSON.parse(storage.getItem(key) ?? "null") ?? empty) as T),
  );
  effect(() => {
    const { value } = kept;
    withStorage((storage) => {
      storage.removeItem(key);
      if (value.length) storage.setItem(key, JSON.stringify(value));
    });
  });
  return kept;
}

function withStorage(use: (storage: Storage) => void): void {
  try {
    use(sessionStorage);
  } catch {
    // It may be full, or barred in an editor's frame. The draft then lasts until a reload.
  }
}
