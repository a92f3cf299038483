// Where a message is written, with the slash commands and the session's pickers.

import type * as acp from "@agentclientprotocol/sdk";
import { useEffect, useRef, useState } from "preact/hooks";

import { useClient } from "../parts/context";
import { dollars } from "../parts/format";
import { Icon } from "../parts/icon";
import type { Thread } from "../state/thread";

export function Composer({ thread }: { thread: Thread }) {
  const client = useClient();
  const { draft } = client;
  const text = draft.text.value;
  const box = useRef<HTMLTextAreaElement>(null);
  const [isMenuClosed, setMenuClosed] = useState(false);
  const [picked, setPicked] = useState(0);
  const isBusy = thread.openPrompts.value > 0 || thread.state.value?.inTurn;
  const canSend = !!text.trim() && !thread.isLoading.value && client.link.value.is === "up";
  const offers = isMenuClosed ? [] : offersFor(text, thread.commands.value);
  const write = (next: string) => ((draft.text.value = next), setPicked(0), setMenuClosed(false));
  const send = () => canSend && client.say(thread);

  // Not from an editor beside this view, and not where it would bring up a keyboard.
  useEffect(() => {
    if (document.hasFocus() && !matchMedia("(pointer: coarse)").matches) box.current?.focus();
  }, []);

  function takeFiles(event: Event, given: DataTransfer | null) {
    if (!given?.files.length) return;
    event.preventDefault();
    void client.attempt(draft.attachFiles([...given.files]));
  }

  function onKeyDown(event: KeyboardEvent) {
    const offer = offers[picked];
    const step = { ArrowDown: 1, ArrowUp: offers.length - 1 }[event.key];
    if (event.isComposing || event.shiftKey) return;
    if (offer && step !== undefined) setPicked((picked + step) % offers.length);
    else if (offer && ["Tab", "Enter"].includes(event.key)) write(`/${offer.name} `);
    else if (offer && event.key === "Escape") setMenuClosed(true);
    else if (event.key === "Enter") send();
    else if (event.key === "Escape" && isBusy) client.cancel(thread);
    else return;
    event.preventDefault();
  }

  return (
    <div
      class="composer"
      onDragOver={(event) => event.preventDefault()}
      onDrop={(event) => takeFiles(event, event.dataTransfer)}
    >
      {offers.length > 0 && (
        <ul id="commands" role="listbox" aria-label="Commands">
          {offers.map(({ name, description }, n) => (
            <li
              key={name}
              id={`command-${n}`}
              role="option"
              aria-selected={n === picked}
              ref={(item) => void (n === picked && item?.scrollIntoView({ block: "nearest" }))}
              onMouseDown={(event) => (event.preventDefault(), write(`/${name} `))}
            >
              <code>/{name}</code> <span class="muted">{description}</span>
            </li>
          ))}
        </ul>
      )}
      <Attachments />
      <textarea
        aria-label="Message"
        aria-activedescendant={offers.length ? `command-${picked}` : undefined}
        placeholder="Ask coddy, or type / for commands"
        rows={1}
        value={text}
        onInput={(event) => write(event.currentTarget.value)}
        ref={box}
        onKeyDown={onKeyDown}
        // An office program offers a picture of the text that was copied.
        onPaste={(event) =>
          event.clipboardData?.types.includes("text/plain") || takeFiles(event, event.clipboardData)
        }
      />
      <div class="tools">
        <div class="pickers">
          {thread.options.value.map((option) => (
            <Picker key={option.id} option={option} thread={thread} />
          ))}
          <Usage usage={thread.usage.value} />
        </div>
        {isBusy && (
          <button class="round" aria-label="Stop the turn" onClick={() => client.cancel(thread)}>
            <Icon name="stop" />
          </button>
        )}
        <button class="round primary" aria-label="Send" disabled={!canSend} onClick={send}>
          <Icon name="send" />
        </button>
      </div>
    </div>
  );
}

/** None once a whole name is typed, so that Enter sends `/plan` and does not make it `/planner`. */
function offersFor(text: string, commands: acp.AvailableCommand[]): acp.AvailableCommand[] {
  const typed = /^\/(\S*)$/.exec(text)?.[1];
  if (typed === undefined || commands.some(({ name }) => name === typed)) return [];
  return commands.filter(({ name }) => name.startsWith(typed));
}

function Attachments() {
  const { attachments } = useClient().draft;
  return (
    <div class="actions">
      {attachments.value.map((one, n) => (
        <button
          key={n}
          aria-label={`Remove ${one.label}`}
          onClick={() => (attachments.value = attachments.value.filter((it) => it !== one))}
        >
          {one.label} <Icon name="close" />
        </button>
      ))}
    </div>
  );
}

function Picker({ option, thread }: { option: acp.SessionConfigOption; thread: Thread }) {
  const client = useClient();
  if (option.type !== "select") return null;

  async function choose(select: HTMLSelectElement) {
    await client.choose(thread, option.id, select.value);
    // A choice that was refused must not stay on show.
    select.value = String(thread.options.value.find(({ id }) => id === option.id)?.currentValue);
  }

  return (
    <select
      aria-label={option.name}
      title={option.name}
      class={option.currentValue === "bypass" ? "is-risky" : undefined}
      value={option.currentValue}
      onChange={(event) => choose(event.currentTarget)}
    >
      {(option.options as acp.SessionConfigSelectOption[]).map(({ value, name }) => (
        <option key={value} value={value}>
          {name}
        </option>
      ))}
    </select>
  );
}

function Usage({ usage }: { usage?: acp.UsageUpdate }) {
  if (!usage) return null;
  const cost = usage.cost ? ` · ${dollars(usage.cost.amount)}` : "";
  return (
    <span class="muted">{`${Math.round((100 * usage.used) / usage.size)}% of context${cost}`}</span>
  );
}
