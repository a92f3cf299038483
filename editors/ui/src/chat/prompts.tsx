// The permission prompts that wait. None takes the focus, so typing never answers one.

import { useEffect, useRef, useState } from "preact/hooks";

import { useClient, useRequest } from "../parts/context";
import { Icon } from "../parts/icon";
import type { Prompt } from "../state/client";
import { extrasOf } from "../state/methods";
import { Content } from "./call";

/** A card that has just taken another's place must not get a click or a key meant for that. */
const ARMING_MS = 300;

export function Prompts() {
  const [first, ...rest] = useClient().prompts.value;
  return (
    <div class="prompts" aria-live="polite">
      {first && (
        <PromptCard
          key={`${first.sessionId} ${first.toolCall.toolCallId}`}
          prompt={first}
          more={rest.length}
        />
      )}
    </div>
  );
}

function PromptCard({ prompt, more }: { prompt: Prompt; more: number }) {
  const client = useClient();
  const [isArmed, setArmed] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setArmed(true), ARMING_MS);
    return () => clearTimeout(timer);
  }, []);
  const body = useRef<HTMLDivElement>(null);
  const [isCut, setCut] = useState(false);
  useEffect(() => {
    const box = body.current;
    if (!box) return;
    const sizes = new ResizeObserver(() => setCut(box.scrollHeight > box.clientHeight + 1));
    sizes.observe(box);
    return () => sizes.disconnect();
  }, []);
  const { title, content } = prompt.toolCall;
  const isElsewhere = prompt.sessionId !== client.thread.value?.id;
  const chat = useRequest("_coddy/session/state", { sessionId: prompt.sessionId });
  const { subagent: asker, tool } = extrasOf(prompt.toolCall);
  return (
    <section class="prompt" aria-label={title ?? "Permission"}>
      <header>
        <Icon name="shield" />
        <h2>
          {asker ? (
            <>
              Subagent <span class="tag">{asker.name}</span>
            </>
          ) : (
            "coddy"
          )}{" "}
          asks to use <code>{tool}</code>
        </h2>
        {more > 0 && <span class="muted">{more} more</span>}
        {isElsewhere && (
          <button class="quiet" onClick={() => client.open(prompt.sessionId)}>
            Go to its chat
          </button>
        )}
      </header>
      {asker?.task && (
        <p class="origin">
          From {asker.task}: {asker.description}
        </p>
      )}
      {isElsewhere && (
        <p class="is-waiting">
          In another chat
          {chat.value && (
            <>
              , “{chat.value.title ?? "Untitled"}”, which works in <code>{chat.value.cwd}</code>
            </>
          )}
        </p>
      )}
      <div class="body" ref={body}>
        <Content content={content} />
      </div>
      {isCut && <p class="is-waiting">It goes on below. Scroll to its end before you allow it.</p>}
      <div class="actions">
        {prompt.options.map(({ optionId, name, kind }) => (
          <button
            key={optionId}
            class={kind === "allow_once" ? "primary" : undefined}
            disabled={!isArmed}
            onClick={({ detail }) =>
              detail < 2 && client.answer(prompt, { outcome: "selected", optionId })
            }
          >
            {name}
          </button>
        ))}
      </div>
    </section>
  );
}
