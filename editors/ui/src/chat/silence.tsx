// Says so when a model keeps the chat or one of its subagents waiting.

import type { ModelSilence } from "../api";
import { duration } from "../parts/format";
import { StateIcon } from "../parts/icon";
import type { Thread } from "../state/thread";

/** A shorter wait is ordinary. */
const WORTH_SAYING_SECONDS = 10;

export function Silence({ thread }: { thread: Thread }) {
  const silence = thread.state.value?.silence;
  if (!silence || silence.seconds < WORTH_SAYING_SECONDS) return null;
  const { run, model, seconds } = silence;
  return (
    <p class="row muted silence">
      <StateIcon state="running" />
      <span>
        {run ? `“${run}” waits` : "Waiting"} for {model}, which has sent nothing for{" "}
        {duration(1000 * seconds)}. {whatFollows(silence)}
      </span>
    </p>
  );
}

function whatFollows({ retryInSeconds, secondsLeft }: ModelSilence): string {
  if (typeof retryInSeconds === "number")
    return `The next try is in ${duration(1000 * retryInSeconds)}.`;
  if (typeof secondsLeft === "number") return `It is given up in ${duration(1000 * secondsLeft)}.`;
  return "No time limit is set.";
}
