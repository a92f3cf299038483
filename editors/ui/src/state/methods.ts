// The requests that the UI makes: ACP's own, and coddy's extensions as its OpenAPI document has them.

import type * as acp from "@agentclientprotocol/sdk";

import type { Extensions, Extras } from "../api";

type Of<Params, Result> = { params: Params; result: Result };

interface Methods extends Extensions {
  initialize: Of<acp.InitializeRequest, acp.InitializeResponse>;
  "session/new": Of<acp.NewSessionRequest, acp.NewSessionResponse>;
  "session/load": Of<acp.LoadSessionRequest, acp.LoadSessionResponse>;
  "session/resume": Of<acp.ResumeSessionRequest, acp.ResumeSessionResponse>;
  "session/list": Of<acp.ListSessionsRequest, acp.ListSessionsResponse>;
  "session/delete": Of<acp.DeleteSessionRequest, acp.DeleteSessionResponse>;
  "session/prompt": Of<acp.PromptRequest, acp.PromptResponse>;
  "session/set_config_option": Of<
    acp.SetSessionConfigOptionRequest,
    acp.SetSessionConfigOptionResponse
  >;
}

export type Method = keyof Methods;
export type Params<M extends Method> = Methods[M]["params"];
export type Result<M extends Method> = Methods[M]["result"];
export type Request = <M extends Method>(method: M, params: Params<M>) => Promise<Result<M>>;

/** What coddy has added to a message, under `_meta.coddy`. */
export function extrasOf(message: { _meta?: Record<string, unknown> | null }): Extras {
  return message._meta?.coddy ?? {};
}
