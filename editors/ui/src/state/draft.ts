// The message that is being written in one chat. Its text outlasts a reload.

import { effect, signal } from "@preact/signals";

import type { Attachment } from "../shell";

const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAX_IMAGE_MIB = 5;
const MAX_TEXT_MIB = 1;
const MAX_ATTACHMENTS = 8;

export class Draft {
  readonly text = signal("");
  readonly attachments = signal<Attachment[]>([]);

  constructor(chat: string) {
    const key = `coddy-draft-${chat}`;
    withStorage((storage) => (this.text.value = storage.getItem(key) ?? ""));
    effect(() => {
      const text = this.text.value;
      withStorage((storage) => {
        storage.removeItem(key);
        if (text) storage.setItem(key, text);
      });
    });
  }

  attach(attachment: Attachment): void {
    this.attachments.value = [...this.attachments.value, attachment];
  }

  /** Attaches those that it can, and then fails with the reasons for the others. */
  async attachFiles(files: File[]): Promise<void> {
    const problems: string[] = [];
    for (const file of files) {
      if (this.attachments.value.length >= MAX_ATTACHMENTS) {
        problems.push(`A message holds ${MAX_ATTACHMENTS} files. Send the rest with the next.`);
        break;
      }
      await attachmentOf(file).then(
        (attachment) => this.attach(attachment),
        (error: Error) => problems.push(`${file.name} was not attached: ${error.message}`),
      );
    }
    if (problems.length) throw new Error(problems.join(" "));
  }
}

function withStorage(use: (storage: Storage) => void): void {
  try {
    use(sessionStorage);
  } catch {
    // It may be full, or barred in an editor's frame. The draft then lasts until a reload.
  }
}

async function attachmentOf(file: File): Promise<Attachment> {
  const [label, isImage] = [file.name, IMAGE_TYPES.includes(file.type)];
  const most = isImage ? MAX_IMAGE_MIB : MAX_TEXT_MIB;
  if (file.size > most * 2 ** 20)
    throw new Error(`it is over ${most} MiB. Put it in the project, and name its path.`);
  if (isImage)
    return { label, block: { type: "image", mimeType: file.type, data: await base64(file) } };
  const text = await file.text();
  if (text.includes("\0")) throw new Error("only text, PNG, JPEG, GIF and WebP can be.");
  return { label, block: { type: "resource", resource: { uri: `upload:///${label}`, text } } };
}

function base64(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).replace(/^[^,]*,/, ""));
    reader.onerror = () => reject(new Error("it could not be read."));
    reader.readAsDataURL(file);
  });
}
