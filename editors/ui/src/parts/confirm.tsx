// A question before something is deleted or taken back.

import { useLayoutEffect, useRef } from "preact/hooks";

interface Props {
  question: string;
  action: string;
  onKeep(): void;
  onConfirm(): void;
}

export function Confirm({ question, action, onKeep, onConfirm }: Props) {
  const keep = useRef<HTMLButtonElement>(null);
  // Only once: a later drawing must not take the focus from what is being typed.
  useLayoutEffect(() => keep.current?.focus(), []);
  return (
    <div class="actions confirm">
      <span>{question}</span>
      <button onClick={onKeep} ref={keep}>
        Keep
      </button>
      <button class="danger" onClick={onConfirm}>
        {action}
      </button>
    </div>
  );
}
