// How components reach the client, and read something from it.

import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";

import type { Client } from "../state/client";
import type { Method, Params, Result } from "../state/methods";
import { messageOf } from "../state/rpc";

export const ClientContext = createContext<Client>(undefined as never);

export function useClient(): Client {
  return useContext(ClientContext);
}

/** The last answer to a request, which is made again when `params` or `version` change. */
export function useRequest<M extends Method>(
  method: M,
  params: Params<M>,
  version?: unknown,
): { value?: Result<M>; error?: string } {
  const client = useClient();
  const [answer, setAnswer] = useState<{ value?: Result<M>; error?: string }>({});
  const isUp = client.link.value.is === "up";
  useEffect(() => {
    let isWanted = isUp;
    if (isUp) {
      client.request(method, params).then(
        (value) => isWanted && setAnswer({ value }),
        (error) => isWanted && setAnswer({ error: messageOf(error) }),
      );
    }
    return () => void (isWanted = false);
  }, [method, JSON.stringify(params), version, isUp]);
  return answer;
}
