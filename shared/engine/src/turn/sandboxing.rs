//! Which sandbox a turn's commands get, and what the model and the user are told of it.

use std::sync::Arc;

use coddy_catalog::Tool;
use coddy_config::{Mode, PermissionMode};
use coddy_store::{StoreError, ToolSpec};
use coddy_tools::fence::Fence;
use coddy_tools::sandbox;
use serde_json::json;

use super::Turn;
use crate::session::sandboxes::Visitor;
use crate::session::{Sandboxing, ToldOfSandbox};

/// As of now, since the permission mode can change during a turn.
pub(super) async fn of(turn: &Turn) -> Sandboxing {
    if let Some(sandbox) = turn.session.sandbox() {
        return if sandbox.is_sealed() { Sandboxing::Copy } else { Sandboxing::UnsealedCopy };
    }
    let capabilities = &turn.toolbox.capabilities;
    let wanted = match turn.session.permission_mode() {
        _ if !turn.toolbox.offers(Tool::RunCommand) => return Sandboxing::None,
        _ if capabilities.mode() != Mode::Agent => Sandboxing::ReadOnly,
        PermissionMode::Sandbox if capabilities.may_write_anywhere() => Sandboxing::Workspace,
        PermissionMode::Sandbox => Sandboxing::ReadOnly,
        _ => return Sandboxing::None,
    };
    let objection = || Fence::objection(&turn.session.workspace(), &turn.config);
    let available = match *turn.objection.get_or_init(objection) {
        Some(why) => Err(why.to_owned()),
        None => Box::pin(sandbox::probe(&turn.config)).await.map_err(|why| why.to_string()),
    };
    // In `ask`, plan mode loses nothing that the user would notice.
    if let Err(why) = &available
        && turn.session.permission_mode() >= PermissionMode::Sandbox
    {
        tell_user(turn, why);
    }
    available.map_or(Sandboxing::None, |()| wanted)
}

pub(super) fn tell_user(turn: &Turn, why: &str) {
    _ = turn.session.tell_once(&format!("Commands have no sandbox, so they ask first: {why}."));
}

pub(super) fn visitor(turn: &Turn) -> Visitor<'_> {
    Visitor {
        session: &turn.session,
        rules: &turn.rules,
        config: &turn.config,
        cancel: &turn.cancel,
        is_in_chats_turn: !turn.lineage.chat_turn_over.is_cancelled(),
    }
}

/// Stores what commands have changed, once no turn and no background command adds to it.
pub(super) async fn after_turn(turn: &Turn, is_chats: bool) {
    let chat = turn.session.root();
    // The turn's own token is cancelled after Stop, when a snapshot may still be needed.
    let visitor = Visitor { cancel: &chat.closing, ..visitor(turn) };
    chat.sandboxes.settle(&visitor, is_chats).await;
    turn.session.look_at_trail().await;
}

/// What the system prompt and the tools say. It stays while the mode does, for the cache's sake.
pub(super) async fn for_frame(turn: &Turn) -> Sandboxing {
    let (now, mode) = (of(turn).await, turn.settings.mode);
    let mut told = turn.session.notes.told_of_sandbox.lock();
    told.take_if(|told| told.mode != mode);
    told.get_or_insert(ToldOfSandbox { mode, in_frame: now, last: now }).in_frame
}

/// Appends a change since the model was last told.
pub(super) async fn deliver_news(turn: &Turn) -> Result<(), StoreError> {
    let now = of(turn).await;
    let before = {
        let mut told = turn.session.notes.told_of_sandbox.lock();
        let told = told.as_mut().filter(|told| told.mode == turn.settings.mode);
        told.map(|told| std::mem::replace(&mut told.last, now))
    };
    match now {
        _ if before.is_none_or(|before| before == now) => Ok(()),
        Sandboxing::None => turn.tell_model("Commands no longer run in a sandbox."),
        _ => turn.tell_model(&instructions(now).replacen("Commands", "Commands now", 1)),
    }
}

pub(super) fn instructions(sandboxing: Sandboxing) -> &'static str {
    match sandboxing {
        Sandboxing::None | Sandboxing::UnsealedCopy => "",
        Sandboxing::Copy => {
            "Commands run in a sandbox, without the network. For one that must have it, pass \
             needs: \"network\".\n"
        }
        Sandboxing::Workspace => {
            "Commands run in a sandbox: no network, no secret files, and they can write only the \
             workspace, but not .git. For one that must have more, such as git commit, pass \
             needs: \"network\" or \"host\".\n"
        }
        Sandboxing::ReadOnly => {
            "Commands run in a sandbox: no network, no secret files, and they can write only \
             /tmp. For one that must have more, pass needs: \"network\" or \"host\".\n"
        }
    }
}

/// `run_command` as a session with this sandbox is told of it.
pub(super) fn with_needs(spec: Arc<ToolSpec>, sandboxing: Sandboxing) -> Arc<ToolSpec> {
    let needs: &[&str] = match sandboxing {
        Sandboxing::None | Sandboxing::UnsealedCopy => return spec,
        Sandboxing::Copy => &["network"],
        Sandboxing::Workspace | Sandboxing::ReadOnly => &["network", "host"],
    };
    let mut spec = ToolSpec::clone(&spec);
    spec.parameters["properties"]["needs"] = json!({"type": "string", "enum": needs});
    Arc::new(spec)
}
