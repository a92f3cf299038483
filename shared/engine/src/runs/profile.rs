//! What a child's turn is given.

use coddy_catalog::{Definition, Scope};
use coddy_config::Config;
use coddy_store::Purpose;

use super::plan::Plan;
use crate::permission::command_scope;
use crate::session::Session;
use crate::session::tasks::news::ROLE_OF_FORK;
use crate::turn::{Audience, FallbackModel, Fork, Profile, Role};

/// For a child that is where it will work.
pub(crate) fn of_child(child: &Session, plan: &Plan, config: &Config) -> Profile {
    let (definition, run) = (&plan.terms.definition, child.run());
    let is_memory = plan.spec.purpose == Purpose::Memory;
    let is_direct = plan.spec.purpose == Purpose::Direct;
    let (fallbacks, is_users) = match is_memory {
        true => (&config.memory.fallback_models, true),
        false => (&definition.fallback_models, definition.scope != Scope::Project),
    };
    let fallbacks = fallbacks.iter().map(|name| FallbackModel { name: name.clone(), is_users });
    // The parent's, so that siblings share their prefix and nothing is read again.
    let (guidance, mcp_tools) = (plan.terms.guidance.clone(), plan.parent.mcp.tools());
    Profile {
        role: if plan.fork.is_some() { Role::Assistant } else { role(plan) },
        fork: plan.fork.as_ref().map(|fork| Fork {
            parents: fork.framing.clone(),
            role: role_of_fork(definition) + &shell_limit(plan),
            parents_words: fork.point.said.clone(),
        }),
        attached: plan.attached.clone(),
        audience: if is_memory || is_direct { Audience::HeldUpTurn } else { Audience::Nobody },
        max_rounds: plan.max_turns(),
        tools: plan.tools,
        // A job's session has no tools to hand down, so its run finds them as a chat does.
        mcp_tools: plan.parent.job().is_none().then_some(mcp_tools),
        guidance,
        hooks: plan.hooks.clone(),
        fallback_models: fallbacks.collect(),
        lineage: Some(plan.lineage.clone()),
        memory: None,
        watcher: run.map(|run| run.watcher.clone()),
        verify: plan.verify.clone(),
        output: plan.output.clone(),
    }
}

fn role(plan: &Plan) -> Role {
    let (name, role) = (&plan.terms.definition.name, &plan.terms.definition.role);
    if plan.spec.purpose == Purpose::Memory {
        return Role::Only(format!("{role}\n{}", plan.config.memory.additional_prompt));
    }
    let situation = match plan.parent.job() {
        Some(job) => format!(
            "## Your role as a scheduled job\nYou are the scheduled job {job}, started \
             unattended. Nobody can answer a question or grant a permission. Finish with a \
             concise report, which the user reads later."
        ),
        None if plan.spec.purpose == Purpose::Direct => format!(
            "## Your role\nYou are the agent {name}, and work for the user, with no parent. You \
             cannot ask questions. The user sees only your final message."
        ),
        None if plan.spec.is_scripted() => {
            let situation = format!(
                "## Your role as a subagent\nYou are the subagent {name}, in a workflow. Nobody can \
                 answer a question. A script gets your final message, so put only the result in it."
            );
            // The built-in general's role is about the report for a parent.
            if name == "general" && plan.terms.definition.scope == Scope::Builtin {
                return Role::Preamble(situation + &shell_limit(plan));
            }
            situation
        }
        None => format!(
            "## Your role as a subagent\nYou are the subagent {name}, spawned by a parent agent to \
             complete one self-contained task. You see nothing of its conversation and cannot \
             ask the user questions. Only your final message reaches the parent, so finish \
             with a concise report."
        ),
    };
    Role::Preamble(format!("{situation}\n\n{}{}", role.trim(), shell_limit(plan)))
}

/// Opens the first prompt of another maker's agent, whose system prompt is its own.
pub(super) fn for_guest(plan: &Plan) -> String {
    let (Role::Preamble(mut words) | Role::Only(mut words)) = role(plan) else {
        return String::new();
    };
    let capabilities = &plan.terms.capabilities;
    words += "\n\nYou work in your own copy of the project, and need not commit.";
    // Codex's needs namespaces, which ours does not let it make.
    words += " A sandbox of your own may not start here. If it fails, ask for approval to run \
              each command without it.";
    if capabilities.is_read_only() {
        words += " Change no file: nothing that you change is kept.";
    }
    for globs in capabilities.write_scopes() {
        words += &format!(" Change only files that match {}.", globs.join(" or "));
    }
    words + "\n\n## Your task"
}

fn shell_limit(plan: &Plan) -> String {
    command_scope::announcement(&plan.terms.capabilities).unwrap_or_default()
}

fn role_of_fork(Definition { name, role, .. }: &Definition) -> String {
    format!(
        "{ROLE_OF_FORK} {name}, a fork of the agent above, which is your parent. Its conversation \
         is only background: do the one task that follows, and leave the rest of the user's \
         request to the parent. You cannot ask the user questions. Only your final message \
         reaches the parent, so finish with a concise report.\n{}",
        role.trim()
    )
}
