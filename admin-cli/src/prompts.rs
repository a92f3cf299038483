//! `prompts list`, `allow` and `reject`: the permission prompts that wait on a host.

use coddy_admin_api::{LiveClient, PromptList, WaitingPrompt};

use crate::Context;
use crate::output::{Report, Tone};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show what the sessions of a host and their subagents are asking to do
    List,
    /// Let one call go ahead
    Allow(Target),
    /// Refuse one call
    Reject {
        #[command(flatten)]
        target: Target,
        /// Tell the model why, or what to do instead
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
}

#[derive(Debug, clap::Args)]
pub struct Target {
    /// The first id that `prompts list` shows
    session: String,
    /// The second id
    prompt: String,
}

impl Command {
    pub(crate) async fn run(self, context: &Context, report: &mut Report) -> anyhow::Result<()> {
        let (Target { session, prompt }, allow, reason) = match self {
            Self::List => return report.show(&context.admin.list_prompts().await?, show_list),
            Self::Allow(target) => (target, true, None),
            Self::Reject { target, reason } => (target, false, reason),
        };
        let answered = context.admin.answer_prompt(session, prompt, allow, reason).await?;
        let verb = if allow { "Allowed" } else { "Rejected" };
        report
            .show(&answered, |done, report| report.line(format!("{verb}: {}", done.prompt.title())))
    }
}

fn show_list(list: &PromptList, report: &mut Report) {
    for WaitingPrompt { session, prompt } in &list.prompts {
        report.line(Tone::Heading.of(format!("{session} {}", prompt.id)));
        report.quote(&prompt.title());
        prompt.origin().iter().chain(&prompt.reason).for_each(|line| report.quote(line));
        prompt.change_as_text().iter().for_each(|change| report.quote(change));
    }
    report.line(format!("(total {})", list.prompts.len()));
}
