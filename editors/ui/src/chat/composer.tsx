// Where a message is written.

import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

import { useClient } from "../parts/context";
import { Icon } from "../parts/icon";
import type { Thread } from "../state/thread";
import { Chip } from "./attachment";
import { type Offer, useOffers } from "./offers";
import { Pickers } from "./pickers";

export function Composer({ thread }: { thread: Thread }) {
  const client = useClient();
  const { draft } = client;
  const [text, attachments] = [draft.text.value, draft.attachments.value];
  const box = useRef<HTMLTextAreaElement>(null);
  const upload = useRef<HTMLInputElement>(null);
  // Where the last edit ended. Without it, no menu is open.
  const [caret, setCaret] = useState<number>();
  const [picked, setPicked] = useState(0);
  // Enter or Tab came before the offers for what was typed.
  const [isTaking, setTaking] = useState(false);
  const typed = text.slice(0, caret ?? 0);
  const { offers, isStale } = useOffers(thread, typed);
  const offer = offers[picked];
  const isBusy = thread.openPrompts.value > 0 || thread.state.value?.inTurn;
  const canSend = !draft.isEmpty && !thread.isLoading.value && client.link.value.is === "up";
  const send = () => canSend && client.say(thread);

  // Not from an editor beside this view, and not where it would bring up a keyboard.
  useEffect(() => {
    if (document.hasFocus() && !matchMedia("(pointer: coarse)").matches) box.current?.focus();
  }, []);

  useLayoutEffect(() => {
    if (!isTaking || isStale) return;
    setTaking(false);
    if (offer) take(offer);
  }, [isTaking, isStale]);

  function noteEdit({ value, selectionEnd }: HTMLTextAreaElement) {
    draft.text.value = value;
    setCaret(selectionEnd);
    setPicked(0);
    setTaking(false);
  }

  function take({ word, attachment }: Offer) {
    if (!box.current) return;
    box.current.setRangeText(`${word} `, typed.search(/\S*$/), typed.length, "end");
    noteEdit(box.current);
    if (attachment) void client.attach([attachment]);
  }

  function onKeyDown(event: KeyboardEvent) {
    const step = { ArrowDown: 1, ArrowUp: offers.length - 1 }[event.key];
    const hasMenu = offer || isStale;
    if (event.isComposing || event.shiftKey) return;
    if (offer && step !== undefined) setPicked((picked + step) % offers.length);
    else if (isStale && ["Tab", "Enter"].includes(event.key)) setTaking(true);
    else if (offer && ["Tab", "Enter"].includes(event.key)) take(offer);
    else if (hasMenu && event.key === "Escape") setCaret(undefined);
    else if (event.key === "Enter") send();
    else if (event.key === "Escape" && isBusy) client.cancel(thread);
    else return;
    event.preventDefault();
  }

  function onPaste(event: ClipboardEvent) {
    const { files = [], types = [] } = event.clipboardData ?? {};
    // An office program offers a picture of the text that was copied.
    if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
    event.preventDefault();
    void client.attach([...files]);
  }

  const closeMenuIfMoved = () => box.current?.selectionEnd !== caret && setCaret(undefined);

  return (
    <div class="composer">
      {offers.length > 0 && <Menu offers={offers} picked={offer} onTake={take} />}
      <div class="actions">
        {attachments.map((one, n) => (
          <Chip
            key={n}
            attachment={one}
            onRemove={() => (draft.attachments.value = attachments.filter((it) => it !== one))}
          />
        ))}
      </div>
      <textarea
        aria-label="Message"
        aria-activedescendant={offer && `offer-${picked}`}
        placeholder="Ask coddy. / for commands, @ for files"
        rows={1}
        value={text}
        ref={box}
        onInput={(event) => noteEdit(event.currentTarget)}
        onKeyDown={onKeyDown}
        onKeyUp={({ key }) => /^(Arrow|Home|End)/.test(key) && closeMenuIfMoved()}
        onClick={closeMenuIfMoved}
        onPaste={onPaste}
      />
      <div class="tools">
        <Pickers thread={thread} />
        <input
          type="file"
          multiple
          hidden
          ref={upload}
          onChange={({ currentTarget: input }) => {
            void client.attach([...(input.files ?? [])]);
            input.value = "";
          }}
        />
        <button
          class="round bare"
          aria-label="Attach a file"
          title="Attach a file"
          onClick={() => upload.current?.click()}
        >
          <Icon name="clip" />
        </button>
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

interface MenuProps {
  offers: Offer[];
  picked?: Offer;
  onTake(offer: Offer): void;
}

function Menu({ offers, picked, onTake }: MenuProps) {
  return (
    <ul role="listbox" aria-label="Completions">
      {offers.map((offer, n) => (
        <li
          key={offer.word}
          id={`offer-${n}`}
          role="option"
          aria-selected={offer === picked}
          ref={(item) => void (offer === picked && item?.scrollIntoView({ block: "nearest" }))}
          onMouseDown={(event) => (event.preventDefault(), onTake(offer))}
        >
          <code>{offer.word}</code> <span class="muted">{offer.description}</span>
        </li>
      ))}
    </ul>
  );
}
