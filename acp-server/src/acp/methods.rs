//! The methods that a client may call.

use std::path::Path;
use std::sync::Arc;

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::*;
use coddy_catalog::McpServer as Server;
use coddy_config::text::clip;
use coddy_engine::{EngineError, Session, Setting, TurnHandle, ops};
use coddy_store::{Page, Query};
use futures_util::future::OptionFuture;
use serde::Serialize;
use serde_json::value::RawValue;

use super::attachment::{Attachment, Opening};
use super::editor::ClientBuffers;
use super::errors::{refusal, stop_reason};
use super::extensions::{Ran, ToRun};
use super::wire::{error, params};
use super::{Agent, Extras, auth, content, delegation, options};

const MAX_OPEN_REQUESTS: usize = 4096;
const SESSIONS_PER_PAGE: usize = 100;

impl Agent {
    pub(super) fn serve(&self, id: RequestId, method: &str, raw: Option<&RawValue>) {
        if let Err(error) = self.dispatch(&id, method, raw) {
            self.peer.refuse(&id, if self.is_hosted { auth::point_to_host(error) } else { error });
        }
    }

    /// Notifications get no response, so one that cannot be used is only logged.
    pub(super) fn notice(&self, method: &str, raw: Option<&RawValue>) {
        if method == "session/cancel" {
            let cancelled = params(raw).and_then(|request| self.cancel(request));
            cancelled.unwrap_or_else(|error| tracing::debug!("session/cancel: {}", error.message));
        }
    }

    fn cancel(&self, request: CancelNotification) -> Result<()> {
        match self.announced_child(&request.session_id) {
            Some(child) => child.stop_run(),
            None => self.attachment(&request.session_id)?.session.turns.cancel(),
        }
        Ok(())
    }

    /// A running descendant of one of this client's chats, if it is told of those.
    fn announced_child(&self, id: &SessionId) -> Option<Arc<Session>> {
        self.client.lock().subagents.as_ref()?;
        let id = id.0.parse().ok()?;
        self.attached.lock().values().find_map(|chat| chat.session.tasks.find_child(&id))
    }

    /// Each arm responds, now or later, unless it returns an error.
    fn dispatch(&self, id: &RequestId, method: &str, raw: Option<&RawValue>) -> Result<()> {
        if self.requests.len() >= MAX_OPEN_REQUESTS {
            let problem = format!(
                "{MAX_OPEN_REQUESTS} requests are open, which is the limit; wait for responses"
            );
            return Err(error(ErrorCode::InvalidRequest, problem));
        }
        match method {
            "initialize" => self.peer.respond(id, Ok(self.initialize(params(raw)?))),
            "authenticate" => {
                auth::authenticate(&params(raw)?, &*self.engine.config().map_err(refusal)?)?;
                self.peer.respond(id, Ok(AuthenticateResponse::new()));
            }
            "session/new" => self.new_session(id, params(raw)?)?,
            "session/load" => {
                let LoadSessionRequest { session_id, cwd, mcp_servers, .. } = params(raw)?;
                self.reopen(&session_id, &cwd, &mcp_servers, Opening::Load(id.clone()))?;
            }
            "session/resume" => {
                let ResumeSessionRequest { session_id, cwd, mcp_servers, .. } = params(raw)?;
                self.reopen(&session_id, &cwd, &mcp_servers, Opening::Resume(id.clone()))?;
            }
            "session/list" => self.peer.respond(id, self.list(params(raw)?)),
            "session/prompt" => self.later(id, self.prompt(params(raw)?)?),
            "session/set_mode" => {
                let SetSessionModeRequest { session_id, mode_id, .. } = params(raw)?;
                self.change(&session_id, "mode", &mode_id.0)?;
                self.peer.respond(id, Ok(SetSessionModeResponse::new()));
            }
            "session/set_config_option" => self.peer.respond(id, self.set_option(params(raw)?)),
            "session/close" => self.later(id, self.close(params(raw)?)?),
            "session/delete" => self.later(id, self.delete(params(raw)?)),
            delegation::START => self.delegation.start(id, &self.engine, &self.peer)?,
            _ if super::extensions::serve(self, id, method, raw)? => {}
            _ => {
                let problem = format!("unknown method {:?}", clip(method, 80));
                return Err(error(ErrorCode::MethodNotFound, problem));
            }
        }
        Ok(())
    }

    pub(super) fn later<T: Serialize>(
        &self,
        id: &RequestId,
        response: impl Future<Output = Result<T>> + Send + 'static,
    ) {
        let (peer, id, is_hosted) = (self.peer.clone(), id.clone(), self.is_hosted);
        let explain = move |error| if is_hosted { auth::point_to_host(error) } else { error };
        self.requests.spawn(async move { peer.respond(&id, response.await.map_err(explain)) });
    }

    fn initialize(&self, request: InitializeRequest) -> InitializeResponse {
        let login = if self.is_hosted {
            auth::host_method()
        } else {
            auth::local_method(&request.client_capabilities, self.engine.config_source())
        };
        *self.client.lock() = request.client_capabilities;
        let sessions = SessionCapabilities::new()
            .list(SessionListCapabilities::new())
            .resume(SessionResumeCapabilities::new())
            .close(SessionCloseCapabilities::new())
            .delete(SessionDeleteCapabilities::new());
        let capabilities = AgentCapabilities::new()
            .load_session(true)
            .mcp_capabilities(McpCapabilities::new().http(!self.is_hosted))
            .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
            .session_capabilities(sessions)
            .meta(
                Extras { delegation: Some(delegation::VERSION.into()), ..Extras::default() }.meta(),
            );
        let about = Implementation::new("coddy-agent", env!("CARGO_PKG_VERSION")).title("coddy");
        InitializeResponse::new(ProtocolVersion::V1)
            .agent_capabilities(capabilities)
            .auth_methods(vec![login])
            .agent_info(about)
    }

    fn new_session(&self, id: &RequestId, request: NewSessionRequest) -> Result<()> {
        let servers = self.servers(&request.mcp_servers)?;
        // Such an editor starts over after a login, so the time for one is before anything is typed.
        if !self.is_hosted && auth::can_open_a_terminal(&self.client.lock()) {
            auth::require_first_key(&*self.engine.config().map_err(refusal)?)?;
        }
        let session = self.engine.new_session(self.terms.folder(&request.cwd)).map_err(refusal)?;
        session.change(self.terms.settings()).map_err(refusal)?;
        self.attach(session, servers, Opening::New(id.clone()));
        Ok(())
    }

    fn reopen(
        &self,
        id: &SessionId,
        cwd: &Path,
        servers: &[McpServer],
        opening: Opening,
    ) -> Result<()> {
        let servers = self.servers(servers)?;
        let session = match self.terms.workspace {
            Some(_) => self.engine.reopen_session(&id.0),
            None => self.engine.open_session(&id.0, cwd),
        };
        let session = session.map_err(refusal)?;
        if let Some(flag) = self.terms.permission_mode {
            session.choices.narrow_permission_mode(flag);
        }
        self.attach(session, servers, opening);
        Ok(())
    }

    /// A host starts none for its clients.
    fn servers(&self, offers: &[McpServer]) -> Result<Vec<Server>> {
        super::mcp::servers(if self.is_hosted { &[] } else { offers })
    }

    fn attach(&self, session: Arc<Session>, servers: Vec<Server>, opening: Opening) {
        if !self.is_hosted {
            session.clients.set_mcp_servers(servers);
            let editor = ClientBuffers::offered(&self.client.lock().fs, &self.peer, session.id());
            session.clients.set_editor(editor);
        }
        let mut attached = self.attached.lock();
        let id = session.id().to_string();
        if let Some(known) = attached.get(&id).filter(|known| Arc::ptr_eq(&known.session, &session))
        {
            return known.reopen(opening);
        }
        let attachment = Attachment::new(session, self.peer.clone(), opening, &self.client.lock());
        attached.insert(id, Arc::new(attachment));
    }

    pub(super) fn attachment(&self, id: &SessionId) -> Result<Arc<Attachment>> {
        let found = self.attached.lock().get(&*id.0).cloned();
        found.ok_or_else(|| {
            let problem =
                format!("session {} is not open; load it, or start a new one", clip(&id.0, 60));
            let unknown = || error(ErrorCode::ResourceNotFound, problem);
            self.engine.read_only(&id.0).map_or_else(unknown, refusal)
        })
    }

    fn list(&self, request: ListSessionsRequest) -> Result<ListSessionsResponse> {
        let unknown_cursor =
            |_| refusal(EngineError::Invalid("unknown cursor; list again without one".into()));
        let offset = request.cursor.as_deref().map_or(Ok(0), str::parse).map_err(unknown_cursor)?;
        let cwd = request.cwd.map(|cwd| self.terms.folder(&cwd).to_owned());
        let query = Query { cwd, offset, limit: Some(SESSIONS_PER_PAGE), ..Query::default() };
        let Page { sessions, next, .. } = self.engine.list_sessions(&query).map_err(refusal)?;
        let page = sessions.iter().map(|meta| {
            SessionInfo::new(meta.id.to_string(), &meta.cwd)
                .title(meta.shown_title().map(str::to_owned))
                .updated_at(meta.updated_at.map(|time| time.to_string()))
        });
        Ok(ListSessionsResponse::new(page.collect()).next_cursor(next.map(|next| next.to_string())))
    }

    /// The turn starts before this returns, so a cancel on the very next line finds it.
    fn prompt(
        &self,
        request: PromptRequest,
    ) -> Result<impl Future<Output = Result<PromptResponse>> + use<>> {
        let attachment = self.attachment(&request.session_id)?;
        let parts = content::to_parts(request.prompt)?;
        let prompting = attachment.own_prompts.open(&parts);
        let prompt = if attachment.is_unattended { ops::prompt_from_script } else { ops::prompt };
        let turn = prompt(&attachment.session, parts);
        let turn = self.started(turn)?;
        Ok(async move {
            let end = turn.ended().await;
            attachment.delivered(end.cursor).await;
            drop(prompting);
            stop_reason(end.stop).map(PromptResponse::new)
        })
    }

    pub(super) fn run_order(&self, request: ToRun) -> Result<impl Future<Output = Ran> + use<>> {
        let attachment = self.attachment(&request.session_id.into())?;
        let parts = content::to_parts(request.prompt)?;
        let prompting = attachment.own_prompts.open(&parts);
        let running = self.started(ops::place_order(&attachment.session, parts, request.order))?;
        let explain = if self.is_hosted { auth::point_to_host } else { std::convert::identity };
        Ok(async move {
            let (end, summary) = running.await;
            attachment.delivered(end.cursor).await;
            drop(prompting);
            match stop_reason(end.stop) {
                Ok(stop) => Ran { stop_reason: Some(stop), error: None, summary },
                Err(error) => {
                    Ran { stop_reason: None, error: Some(explain(error).message), summary }
                }
            }
        })
    }

    /// Someone who has no key yet is told to log in, whatever else the turn lacked.
    pub(super) fn started<T>(&self, turn: std::result::Result<T, EngineError>) -> Result<T> {
        if let Err(EngineError::Model(_) | EngineError::Config(_)) = &turn {
            auth::require_first_key(&*self.engine.config().map_err(refusal)?)?;
        }
        turn.map_err(refusal)
    }

    fn change(&self, id: &SessionId, key: &str, value: &str) -> Result<Arc<Session>> {
        let session = self.attachment(id)?.session.clone();
        Setting::parse(key, value).and_then(|it| session.change([it])).map_err(refusal)?;
        Ok(session)
    }

    fn set_option(
        &self,
        request: SetSessionConfigOptionRequest,
    ) -> Result<SetSessionConfigOptionResponse> {
        let value = request.value.as_value_id().map_or("", |value| &value.0);
        let session = self.change(&request.session_id, &request.config_id.0, value)?;
        Ok(SetSessionConfigOptionResponse::new(options::of(&session)?.config_options))
    }

    /// The session is closed to further requests before this returns.
    fn close(
        &self,
        request: CloseSessionRequest,
    ) -> Result<impl Future<Output = Result<CloseSessionResponse>> + use<>> {
        let (engine, attachment) = (self.engine.clone(), self.attachment(&request.session_id)?);
        self.attached.lock().remove(&*request.session_id.0);
        // On a host the session is not this client's alone, and background work goes on.
        attachment.session.turns.cancel();
        let closed = (!self.is_hosted).then(|| engine.close_session(attachment.session.id()));
        Ok(async move {
            OptionFuture::from(closed).await;
            OptionFuture::from(attachment.session.turns.running().map(TurnHandle::ended)).await;
            attachment.caught_up().await;
            Ok(CloseSessionResponse::new())
        })
    }

    fn delete(
        &self,
        request: DeleteSessionRequest,
    ) -> impl Future<Output = Result<DeleteSessionResponse>> + use<> {
        let engine = self.engine.clone();
        let attachment = self.attached.lock().remove(&*request.session_id.0);
        async move {
            if let Some(attachment) = attachment {
                engine.close_session(attachment.session.id()).await;
                attachment.caught_up().await;
            }
            match ops::delete_session(&engine, &request.session_id.0).await {
                Ok(_) | Err(EngineError::UnknownSession(_)) => Ok(DeleteSessionResponse::new()),
                Err(error) => Err(refusal(error)),
            }
        }
    }
}
