//! `/land` and `/discard`: the work of isolated children, taken or dropped without the model.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_admin_api::{discard_tasks, tell_of_landing};
use coddy_catalog::{Rules, Tool};
use coddy_config::PermissionMode;
use coddy_config::text::fenced;
use coddy_store::{Event, TaskPath};
use coddy_tools::Access;
use coddy_tools::landing::{Approver, Proposal, Ruling, ruling_for_a_person, tasks_named};
use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::command_turn;
use super::commands::Effect;
use crate::session::TurnBody;
use crate::turn::guidance::load_rules;
use crate::workflows::landing::Setting;
use crate::{EngineError, Result, Session};

/// It takes the place of a turn, so that it can be cancelled, and can ask.
pub(super) fn land(session: &Arc<Session>, words: &str) -> Result<Effect> {
    super::files(&session.engine).require_operator()?;
    // A phone turns two hyphens into a dash.
    let (named, rest) = words.split_at(words.find(['-', '—']).unwrap_or(words.len()));
    let check = rest.strip_prefix("-- ").or(rest.strip_prefix('—'));
    let (named, check) = check.map_or((words, ""), |check| (named, check));
    let usage = |why| EngineError::Invalid(format!("{why}. Write /land [bg_N…] [-- CHECK]"));
    let tasks = tasks_named(named).map_err(usage)?;
    let check = Some(check.trim().to_owned()).filter(|check| !check.is_empty());
    let (config, cancel) = (session.engine.config()?, session.closing.child_token());
    let (owner, stop) = (session.clone(), cancel.clone());
    let run: TurnBody = Box::new(move |_, _| {
        async move {
            let answer = answer(&owner, &tasks, check.as_deref(), &stop).await;
            let answer = answer.unwrap_or_else(|error| error.to_string());
            command_turn::stop_after(owner.record(Event::Notice(fenced(&answer))), &stop)
        }
        .boxed()
    });
    command_turn::start(session, config, cancel, run).map(Effect::Turn)
}

async fn answer(
    session: &Session,
    tasks: &[TaskPath],
    check: Option<&str>,
    cancel: &CancellationToken,
) -> Result<String> {
    let config = &session.config()?;
    let check = check.or(config.subagents.land_check.as_deref());
    let setting = Setting { session, config, cancel, chat_turn_over: &CancellationToken::new() };
    let person =
        Person { setting: &setting, rules: load_rules(session, config), asking: Mutex::default() };
    let report = setting.land(tasks, check, &person, None).await;
    let report = report.map_err(coddy_admin_api::AdminError::from)?;
    tell_of_landing(&session.bundle, &report)?;
    let undo = if report.landed.is_empty() { "" } else { "\n/undo takes it back." };
    Ok(report.text() + undo)
}

pub(super) fn discard(session: &Arc<Session>, words: &str) -> Result<Effect> {
    let usage = "say what to discard: /discard bg_3, or /discard all; /tasks lists them";
    let tasks = tasks_named(words).ok().filter(|_| !words.is_empty());
    let tasks = tasks.ok_or_else(|| EngineError::Invalid(usage.into()))?;
    let (files, id) = (super::files(&session.engine), session.id().to_string());
    let answer = async move {
        let discarded = discard_tasks(&files, &id, &tasks).await;
        fenced(&discarded.map_or_else(|error| error.to_string(), |discarded| discarded.text()))
    };
    Ok(Effect::Answer(answer.boxed()))
}

/// The person who typed the command has not seen the diff yet, so it asks as a write does.
struct Person<'a> {
    setting: &'a Setting<'a>,
    rules: Rules,
    /// The writes that need a yes.
    asking: Mutex<HashMap<PathBuf, Access>>,
}

impl Person<'_> {
    fn ruling(&self, path: &Path, access: Access) -> Ruling {
        let mode = self.setting.session.permission_mode();
        let access = match access {
            Access::Guarded(_) if mode == PermissionMode::Bypass => Access::Ordinary,
            access => access,
        };
        match ruling_for_a_person(&self.rules, path, access) {
            Ruling::Allow if mode == PermissionMode::Ask => Ruling::Ask(None),
            ruling => ruling,
        }
    }
}

#[async_trait::async_trait]
impl Approver for Person<'_> {
    fn judge(&self, path: &Path, access: Access) -> Ruling {
        let ruling = self.ruling(path, access);
        if matches!(ruling, Ruling::Ask(_)) {
            self.asking.lock().insert(path.into(), access);
        }
        ruling
    }

    async fn ask(&self, proposal: Proposal) -> Result<(), String> {
        let is_allowed_by_now = || {
            let asking = self.asking.lock();
            !asking.is_empty()
                && asking.iter().all(|(path, access)| self.ruling(path, *access) == Ruling::Allow)
        };
        self.setting.ask(Tool::Land.name(), proposal, None, is_allowed_by_now).await
    }
}
