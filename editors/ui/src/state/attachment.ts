// What goes with a message besides its words: an upload, or a link to a file of the project.

import type { ContentBlock } from "@agentclientprotocol/sdk";

import type { Attachment } from "../shell";

const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAX_IMAGE_MIB = 5;
const MAX_TEXT_MIB = 1;
/** How coddy stores a link to a file. */
const STORED_LINK = /^\[([^\n]+)\]\((file:\/\/\S+)\)$/;

export async function uploadOf(file: File): Promise<Attachment> {
  const [label, isImage] = [file.name, IMAGE_TYPES.includes(file.type)];
  const most = isImage ? MAX_IMAGE_MIB : MAX_TEXT_MIB;
  if (file.size > most * 2 ** 20)
    throw new Error(`it is over ${most} MiB. Put it in the project, and name it with @.`);
  if (isImage)
    return { label, block: { type: "image", mimeType: file.type, data: await base64(file) } };
  const text = await file.text();
  if (text.includes("\0")) throw new Error("only text, PNG, JPEG, GIF and WebP can be.");
  return { label, block: { type: "resource", resource: { uri: `upload:///${label}`, text } } };
}

/** `path` starts at `folder`, which is on the agent's machine. */
export function linkTo(path: string, folder: string): Attachment {
  const steps = `${folder}/${path}`.split(folder.startsWith("/") ? "/" : /[/\\]/).filter(Boolean);
  const uri = `file:///${steps.map(encodeURIComponent).join("/")}`;
  return { label: path, block: { type: "resource_link", name: path, uri } };
}

/** Of a block in a prompt. Undefined for plain words. */
export function attachmentIn(block: ContentBlock): Attachment | undefined {
  switch (block.type) {
    case "text": {
      const [, name, uri] = STORED_LINK.exec(block.text) ?? [];
      return name && uri ? attachmentIn({ type: "resource_link", name, uri }) : undefined;
    }
    case "resource":
      return { label: block.resource.uri.replace(/^.*\//, "").replace(/#L(\d+).*/, ":$1"), block };
    case "resource_link":
      return { label: block.name, block };
    default:
      return { label: block.type, block };
  }
}

export function pictureOf({ block }: Attachment): string | undefined {
  const isShown = block.type === "image" && IMAGE_TYPES.includes(block.mimeType);
  return isShown ? `data:${block.mimeType};base64,${block.data}` : undefined;
}

function base64(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).replace(/^[^,]*,/, ""));
    reader.onerror = () => reject(new Error("it could not be read."));
    reader.readAsDataURL(file);
  });
}
