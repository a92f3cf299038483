//! What a surface may ask of the engine.

mod agents_command;
mod checkup;
mod command_turn;
mod commands;
mod completion;
mod cost_command;
mod direct;
mod jobs;
mod joining;
mod landing_commands;
mod mention;
mod mistyped;
mod model_command;
mod moving;
mod order;
mod permission_commands;
mod permissions;
mod review_commands;
mod rewind;
mod served;
mod shell;
mod task_commands;
mod tasks;
mod tell_command;
mod trust;
mod workflow_commands;
mod workflow_order;

use std::path::Path;
use std::sync::Arc;

use coddy_catalog::Hooks;
use coddy_config::{Config, ConfigSource};
use coddy_store::{Input, Part, Sender};

pub use self::checkup::{Diagnosis, Health, check_up};
use self::commands::Effect;
pub use self::commands::{may_answer_without_model, slash_commands};
pub use self::completion::FileFinder;
pub use self::direct::{DirectReply, KeyVerdict, call_model, try_key};
pub use self::jobs::{SCHEDULER_OFF, run_job};
pub use self::moving::move_chat;
pub use self::order::place_order;
pub use self::permissions::{Waiting, answer, find_and_answer, waiting};
pub use self::served::LocalModels;
pub use self::shell::run_shell;
pub use self::tasks::{delete_session, files, list_tasks, on_files, stop_task, task_output};
pub use self::workflow_order::{require_person_for_workflow, run_workflow};
use crate::session::{AdmittedTurn, Cause, answer_with, start_turn};
use crate::tools::AllTools;
use crate::turn::{Audience, Memory, Profile, Role, Turn, guidance};
use crate::workflows::jobs::Scheduler;
use crate::workflows::memory::NoteKeeper;
use crate::{Engine, Result, Session, TurnHandle};

pub fn new_engine(config: Arc<ConfigSource>) -> Arc<Engine> {
    Engine::new(config, admit_chat_turn)
}

/// Starts a turn, or joins the one that runs. It goes on whether or not it is awaited.
pub fn prompt(chat: &Arc<Session>, parts: Vec<Part>) -> Result<TurnHandle> {
    prompt_with(chat, parts, Author::Person)
}

/// A script must not steer a person's turn, or hang on a request that waits for them.
pub fn prompt_from_script(chat: &Arc<Session>, parts: Vec<Part>) -> Result<TurnHandle> {
    prompt_with(chat, parts, Author::Script { postscript: None })
}

enum Author {
    Person,
    /// `postscript` is for the model, and so no part of a slash command.
    Script {
        postscript: Option<String>,
    },
}

fn prompt_with(chat: &Arc<Session>, mut parts: Vec<Part>, author: Author) -> Result<TurnHandle> {
    chat.require_chat()?;
    chat.choices.refresh()?;
    match commands::run(chat, &mut parts)? {
        Some(Effect::Answer(answer)) => return Ok(answer_with(chat, answer)),
        Some(Effect::Compaction(focus)) => return start_turn(chat, Cause::Compaction(focus)),
        Some(Effect::Turn(turn)) => return Ok(turn),
        _ => {}
    }
    if let Some(turn) = mention::run(chat, &parts)? {
        return Ok(turn);
    }
    if let Author::Script { postscript } = author {
        chat.require_free()?;
        parts.extend(postscript.map(Part::Text));
    }
    let input = Input::new(Sender::User, parts);
    if chat.turns.note_prompt()
        && let Some(turn) = joining::join(chat, &input)?
    {
        return Ok(turn);
    }
    start_turn(chat, Cause::Input(input))
}

fn admit_chat_turn(chat: &Arc<Session>) -> Result<AdmittedTurn> {
    let config = chat.config()?;
    let profile = chat_profile(chat, &config)?;
    Turn::admit(chat.clone(), config, profile)
}

fn chat_profile(chat: &Session, config: &Arc<Config>) -> Result<Profile> {
    let mut profile = Profile {
        role: Role::Assistant,
        fork: None,
        attached: Vec::new(),
        audience: Audience::Person,
        max_rounds: chat.max_rounds(config),
        tools: &AllTools,
        mcp_tools: None,
        guidance: Arc::new(guidance::load(chat, config)),
        hooks: Arc::new(Hooks::load(config, chat.opened_in())),
        fallback_models: Vec::new(),
        lineage: None,
        memory: config.memory.enable.then_some(&NoteKeeper as &dyn Memory),
        watcher: None,
        verify: None,
        output: None,
    };
    order::apply(chat, &mut profile)?;
    Ok(profile)
}

/// Does the work of one child for the coddy at the other end of `wire`, which closes afterwards.
pub fn serve_as_deputy(engine: &Arc<Engine>, wire: crate::Wire) {
    engine.work.spawn(crate::workflows::deputy::serve(engine.clone(), &AllTools, wire));
}

/// Starts each job of the home and of `cwd` whose slot is the minute of `now`. It blocks on files.
pub fn start_due_jobs(engine: &Arc<Engine>, cwd: &Path, now: jiff::Timestamp) {
    Scheduler { engine, tools: &AllTools }.start_due_jobs(cwd, now);
}
