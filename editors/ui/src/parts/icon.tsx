// Line icons on a grid of 16.

const PATHS = {
  chevron: "M6 3.5 10.5 8 6 12.5",
  back: "M13 8H3m4-4L3 8l4 4",
  plus: "M8 3v10M3 8h10",
  close: "m4 4 8 8m0-8-8 8",
  file: "M4 2h5l3 3v9H4zM9 2v3h3",
  folder: "M2 4h4.2l1.3 1.6H14V13H2z",
  clip: "m12.8 7.4-4.7 4.7a3 3 0 0 1-4.2-4.2l5-5a2 2 0 0 1 2.8 2.8l-5 5a1 1 0 0 1-1.4-1.4L9.8 4.8",
  send: "M8 13V3M4 7l4-4 4 4",
  stop: "M4.5 4.5h7v7h-7z",
  shield: "M8 1.8 3 3.6v4c0 3 2 5.3 5 6.6 3-1.3 5-3.6 5-6.6v-4z",
  approved: "M8 1.8 3 3.6v4c0 3 2 5.3 5 6.6 3-1.3 5-3.6 5-6.6v-4zM5.8 8l1.6 1.6 2.9-3.2",
  succeeded: "m3.5 8.5 3 3 6-7",
  running: "M8 2.5A5.5 5.5 0 1 1 2.5 8",
  waiting: "M6 4v8m4-8v8",
  question: "M5.5 5.5a2.5 2.5 0 1 1 3.8 2.1C8.5 8.1 8 8.6 8 9.8M8 12.6v.1",
  undone: "M6 3 3 6l3 3M3 6h6.5a3.5 3.5 0 0 1 0 7H6",
  doubtful: "M8 2.2 1.8 13.2h12.4zM8 6.5v3m0 1.9v.1",
  queued: "M8 2.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11M8 5v3l2 1.5",
};

export function Icon({ name }: { name: keyof typeof PATHS }) {
  return (
    <svg class={`icon ${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

const STATES: Record<string, keyof typeof PATHS> = {
  succeeded: "succeeded",
  completed: "succeeded",
  running: "running",
  in_progress: "running",
  waiting: "waiting",
  pending: "waiting",
  queued: "queued",
  stopped: "stop",
  undone: "undone",
  discarded: "undone",
  doubtful: "doubtful",
  not_allowed: "shield",
  needs_input: "question",
};

/** The state of a task or of a call. Any other is a failure. */
export function StateIcon({ state }: { state: string }) {
  const name = STATES[state] ?? "close";
  return (
    <span class={`state is-${name}`} role="img" aria-label={state.replace("_", " ")}>
      <Icon name={name} />
    </span>
  );
}
