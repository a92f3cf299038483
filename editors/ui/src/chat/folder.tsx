// Choosing the folder that a chat works in.

import { useState } from "preact/hooks";

import { useClient, useRequest } from "../parts/context";
import { Icon } from "../parts/icon";
import type { Thread } from "../state/thread";

const MAX_RECENT_FOLDERS = 6;

interface Props {
  /** Not offered. */
  current: string;
  action: string;
  /** It cannot be taken back, so a click on a folder only fills the field. */
  isFinal?: boolean;
  onChoose(folder: string): void;
}

export function FolderChoice({ current, action, isFinal, onChoose }: Props) {
  const client = useClient();
  const [typed, setTyped] = useState("");
  const chats = useRequest("session/list", {}).value?.sessions ?? [];
  const folders = new Set([client.cwd, ...chats.map((chat) => chat.cwd)]);
  folders.delete(current);

  function submit(event: SubmitEvent) {
    event.preventDefault();
    onChoose(typed.trim());
  }

  return (
    <div class="folders">
      {[...folders].slice(0, MAX_RECENT_FOLDERS).map((folder) => (
        <button key={folder} class="row" onClick={() => (isFinal ? setTyped : onChoose)(folder)}>
          <Icon name="folder" /> <code>{folder}</code>
        </button>
      ))}
      <form class="row" onSubmit={submit}>
        <input
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
          aria-label="Folder"
          placeholder="A full path on the host"
          required
        />
        <button>{action}</button>
      </form>
    </div>
  );
}

/** In place of the composer. */
export function FolderIsGone({ thread }: { thread: Thread }) {
  const client = useClient();
  const cwd = thread.state.value?.cwd ?? "";
  const move = (folder: string) => client.move(thread, folder);
  return (
    <section class="attention" aria-label="The folder is gone">
      <p>
        This chat's folder <code>{cwd}</code> has been moved or deleted, so the chat can only be
        read. To go on, put the folder back or choose where to work now.
      </p>
      {client.shell.hasOneProject ? (
        <div class="actions">
          <button onClick={() => move(client.cwd)}>Go on in this workspace</button>
        </div>
      ) : (
        <FolderChoice current={cwd} action="Go on there" isFinal onChoose={move} />
      )}
    </section>
  );
}
