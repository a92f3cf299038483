// Text that is safe to hand to the editor.

const MAX_NOTIFICATION = 300;

/** A notification makes a link of `[label](command:…)`, and has no way to escape one. */
export function withoutLinks(text: string): string {
  const line = text.replace(/\s+/g, " ").replaceAll("](", "] (");
  return line.length > MAX_NOTIFICATION ? `${line.slice(0, MAX_NOTIFICATION)}…` : line;
}
