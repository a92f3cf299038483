//! Slash commands: what a person can do in a chat without the model.

use std::collections::HashSet;
use std::sync::Arc;

use coddy_config::Mode;
use coddy_config::text::is_listed;
use coddy_store::{Part, Way};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};

use super::{agents_command, cost_command, mistyped, permission_commands, rewind, tell_command};
use super::{landing_commands, model_command, review_commands, task_commands, workflow_commands};
use crate::{Result, Session, Setting, TurnHandle};

struct SlashCommand {
    name: &'static str,
    description: &'static str,
    /// What may follow the name.
    hint: &'static str,
    run: fn(&Arc<Session>, &str) -> Result<Effect>,
}

pub(super) enum Effect {
    /// What to tell the person, when the command is done.
    Answer(BoxFuture<'static, String>),
    /// The words after the command are a prompt.
    Prompt(String),
    /// A turn that only compacts, minding these words.
    Compaction(String),
    /// A child, and a message for it that takes the prompt's other parts along.
    Message(String),
    /// It has started, in the place of a turn.
    Turn(TurnHandle),
}

impl Effect {
    pub(super) fn answer(text: String) -> Self {
        Self::Answer(ready(text).boxed())
    }
}

const SLASH_COMMANDS: &[SlashCommand] = &[
    SlashCommand {
        name: "compact",
        description: "Replace the older conversation with a summary",
        hint: "what to keep in mind (optional)",
        run: |_, focus| Ok(Effect::Compaction(focus.into())),
    },
    SlashCommand {
        name: "tasks",
        description: "List this session's subagents and background commands",
        hint: "",
        run: |session, _| Ok(Effect::answer(task_commands::list(session)?)),
    },
    SlashCommand {
        name: "stop",
        description: "Stop a background task, or all of them",
        hint: "bg_N or all",
        run: |session, target| Ok(Effect::Answer(task_commands::stop(session, target)?.boxed())),
    },
    SlashCommand {
        name: "tell",
        description: "Send a message to a running subagent",
        hint: "bg_N and the message",
        run: |_, words| Ok(Effect::Message(words.into())),
    },
    SlashCommand {
        name: "allow",
        description: "Allow the command that is waiting, for the rest of this chat",
        hint: "the program, or the whole line (optional)",
        run: permission_commands::allow,
    },
    SlashCommand {
        name: "deny",
        description: "Reject the request that is waiting, and tell the model why",
        hint: "the reason",
        run: permission_commands::deny,
    },
    SlashCommand {
        name: "cost",
        description: "Show the tokens, cache hits and cost of this chat and its subagents",
        hint: "",
        run: cost_command::run,
    },
    SlashCommand {
        name: "agents",
        description: "List the subagents, and those that wait for approval",
        hint: "",
        run: agents_command::run,
    },
    SlashCommand {
        name: "trust",
        description: "Show all that this checkout brings, and approve it",
        hint: "yes, once it was shown (optional)",
        run: super::trust::run,
    },
    SlashCommand {
        name: "workflows",
        description: "List the saved workflows and this chat's runs, or resume one",
        hint: "resume bg_N, or run NAME (optional)",
        run: workflow_commands::workflows,
    },
    SlashCommand {
        name: "diff",
        description: "Show what the last turn changed, or the file edits of one subagent",
        hint: "bg_N (optional)",
        run: |session, task| match task {
            "" => Ok(Effect::Answer(rewind::diff(session.clone()).boxed())),
            task => Ok(Effect::Answer(review_commands::diff(session, task)?.boxed())),
        },
    },
    SlashCommand {
        name: "rewind",
        description: "Take back the last turns, with what they did to your files",
        hint: "how many, files or conversation, or undo (optional)",
        run: rewind::run,
    },
    SlashCommand {
        name: "land",
        description: "Merge the work of isolated subagents into your files",
        hint: "bg_N or all, then -- and a check (optional)",
        run: landing_commands::land,
    },
    SlashCommand {
        name: "discard",
        description: "Delete the work of isolated subagents",
        hint: "bg_N or all",
        run: landing_commands::discard,
    },
    SlashCommand {
        name: "undo",
        description: "Take back the latest landing, or the file edits of one subagent",
        hint: "bg_N (optional)",
        run: |session, task| {
            Ok(Effect::Answer(review_commands::undo(session, task, Way::Undo)?.boxed()))
        },
    },
    SlashCommand {
        name: "redo",
        description: "Restore the file edits that /undo took back",
        hint: "bg_N (optional)",
        run: |session, task| {
            Ok(Effect::Answer(review_commands::undo(session, task, Way::Redo)?.boxed()))
        },
    },
    SlashCommand {
        name: "agent",
        description: "Switch to agent mode, which can change files",
        hint: "a prompt (optional)",
        run: |session, rest| switch_mode(session, Mode::Agent, rest),
    },
    SlashCommand {
        name: "plan",
        description: "Switch to plan mode, which investigates and proposes",
        hint: "a prompt (optional)",
        run: |session, rest| switch_mode(session, Mode::Plan, rest),
    },
    SlashCommand {
        name: "ask",
        description: "Switch to ask mode, which only reads",
        hint: "a prompt (optional)",
        run: |session, rest| switch_mode(session, Mode::Ask, rest),
    },
    SlashCommand {
        name: "model",
        description: "List the models, or choose one",
        hint: "a name, or provider/id",
        run: model_command::run,
    },
    SlashCommand {
        name: "reasoning",
        description: "Show or choose the reasoning level",
        hint: "a level, off or default",
        run: |session, level| choose(session, "reasoning", level),
    },
    SlashCommand {
        name: "permissions",
        description: "Show or choose which calls ask first",
        hint: "ask, accept_edits, sandbox or bypass",
        run: |session, mode| choose(session, "permission_mode", mode),
    },
];

/// These have acted before they answer, so what is attached to one can go on as the prompt.
const CHOICES: &str = "agent plan ask model reasoning permissions";

/// Whether a prompt could start a workflow or a subagent, whose result no reply of the chat holds.
pub fn may_answer_without_model(prompt: &str) -> bool {
    if prompt.trim_start().starts_with('@') {
        return true;
    }
    let name = prompt.split_whitespace().next().and_then(|word| word.strip_prefix('/'));
    let mut others = SLASH_COMMANDS.iter().filter(|command| command.name != "workflows");
    name.is_some_and(|name| !others.any(|command| command.name.eq_ignore_ascii_case(name)))
}

/// The name, description and hint of each command, skill, workflow and MCP prompt. They get names
/// in that order.
pub fn slash_commands(session: &Session) -> Vec<[String; 3]> {
    let own = SLASH_COMMANDS
        .iter()
        .map(|each| [each.name, each.description, each.hint].map(str::to_owned));
    let skills = session
        .engine
        .config()
        .map(|config| crate::turn::guidance::load(session, &config).skills)
        .unwrap_or_default();
    let (borrowed, skills): (Vec<_>, Vec<_>) = skills.into_iter().partition(|it| it.is_borrowed);
    let skills = skills.into_iter().map(|skill| [skill.name, skill.description, skill.hint]);
    let workflows = workflow_commands::menu(session);
    let mut taken = HashSet::new();
    let all = own.chain(skills).chain(workflows).chain(session.mcp.menu());
    let mut menu = Vec::from_iter(all.filter(|[name, ..]| taken.insert(name.clone())));
    menu.extend(borrowed.into_iter().map(|skill| {
        let spare = skill.spare_name().filter(|_| taken.contains(&skill.name));
        [spare.unwrap_or(skill.name), skill.description, skill.hint]
    }));
    menu
}

/// Runs the command that a prompt starts with, if any. Nothing is returned if a prompt is left.
pub(super) fn run(session: &Arc<Session>, parts: &mut [Part]) -> Result<Option<Effect>> {
    let [Part::Text(text), attached @ ..] = parts else { return Ok(None) };
    let Some(line) = text.trim().strip_prefix('/') else { return Ok(None) };
    let (name, rest) = first_word(line);
    let has_more =
        attached.iter().any(|part| !matches!(part, Part::Text(text) if text.trim().is_empty()));
    let Some(command) = SLASH_COMMANDS.iter().find(|command| command.name == name) else {
        let workflow = workflow_commands::by_name(session, name, rest, attached)?;
        if workflow.is_none() {
            mistyped::refuse(session, name, rest, has_more)?;
        }
        return Ok(workflow);
    };
    *text = match (command.run)(session, rest)? {
        Effect::Message(words) => return tell_command::run(session, &words, attached).map(Some),
        Effect::Answer(_) if has_more && is_listed(CHOICES, name) => String::new(),
        Effect::Prompt(prompt) => prompt,
        effect => return Ok(Some(effect)),
    };
    Ok(None)
}

pub(super) fn first_word(words: &str) -> (&str, &str) {
    let (first, rest) = words.split_once(char::is_whitespace).unwrap_or((words, ""));
    (first, rest.trim())
}

fn switch_mode(session: &Arc<Session>, mode: Mode, prompt: &str) -> Result<Effect> {
    session.change([Setting::Mode(mode)])?;
    Ok(if prompt.is_empty() {
        Effect::answer(format!("Mode: {mode}"))
    } else {
        Effect::Prompt(prompt.into())
    })
}

fn choose(session: &Arc<Session>, key: &str, value: &str) -> Result<Effect> {
    if !value.is_empty() {
        session.change([Setting::parse(key, value)?])?;
    }
    Ok(Effect::answer(session.settings(&*session.engine.config()?).summary()))
}
