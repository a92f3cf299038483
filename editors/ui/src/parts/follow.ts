// Keeps a box scrolled to its end as it grows, until the reader scrolls up.

import { useLayoutEffect, useRef } from "preact/hooks";

const SLACK_PX = 40;

/** When `restart` changes, it goes to the end and follows again. */
export function useFollow<Box extends HTMLElement>(restart?: number) {
  const ref = useRef<Box>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    const box = ref.current;
    if (!box) return;
    isAtEnd.current = true;
    const follow = () => isAtEnd.current && box.scrollTo(0, box.scrollHeight);
    const sizes = new ResizeObserver(follow);
    [box, ...box.children].forEach((element) => sizes.observe(element));
    let top = box.scrollTop;
    box.onscroll = () => {
      const isNearEnd = box.scrollHeight - box.scrollTop - box.clientHeight < SLACK_PX;
      // Growth can leave the end behind between two frames, which is not the reader's doing.
      isAtEnd.current = isNearEnd || (isAtEnd.current && box.scrollTop >= top);
      top = box.scrollTop;
    };
    return () => sizes.disconnect();
  }, [restart]);
  return ref;
}
