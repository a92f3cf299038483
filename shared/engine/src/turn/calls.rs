//! The calls of one reply: each is checked, shown, permitted, run and answered.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use coddy_catalog::{Pace, Tool};
use coddy_config::PermissionMode;
use coddy_config::text::clip;
use coddy_model::Completion;
use coddy_store::{Card, Event, Outcome, Stop, StoreError, ToolCall};
use coddy_tools::Context;
use coddy_tools::git::Worktree;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::repetition::Exchange;
use super::{Action, Batch, Call, Turn};
use crate::arguments::{as_run, settle};
use crate::hooks::Ruling;
use crate::mcp::McpTool;
use crate::permission::rules;

const CUT_SHORT: &str = "This call was not run: its arguments were cut short, most likely at your \
                         output limit. Make it again, in smaller pieces if it was large.";

enum Offered {
    Own(Tool),
    Mcp(Arc<McpTool>),
}

struct Screened {
    admitted: Result<Offered, String>,
    /// With its arguments settled.
    asked: ToolCall,
    hooked: Ruling,
    remark: Option<String>,
}

impl Turn {
    pub(super) async fn run_calls(&self, reply: &Completion) -> Result<Vec<Exchange>, Stop> {
        // Once for the reply, which was written before the results of its own reads had come.
        if reply.calls.iter().any(|call| Tool::named(&call.name) == Some(Tool::Write)) {
            self.update_ledger()?;
        }
        let batch = Batch::default();
        let mut waiting = reply.calls.iter().enumerate().peekable();
        let mut running = FuturesUnordered::new();
        let (mut reads, mut changes) = (0, 0);
        let (mut exchanges, mut failure) = (Vec::new(), None);
        loop {
            while let Some((index, call)) = waiting.next_if(|(_, call)| {
                let is_clear = changes == 0 && (reads == 0 || pace(call) != Pace::Change);
                is_clear && failure.is_none() && !self.cancel.is_cancelled()
            }) {
                let (pace, is_cut, batch) = (pace(call), reply.cut_short.contains(&index), &batch);
                reads += usize::from(pace == Pace::Read);
                changes += usize::from(pace == Pace::Change);
                running.push(async move { (pace, self.call(call, is_cut, batch).await) });
            }
            let Some((pace, result)) = running.next().await else { break };
            reads -= usize::from(pace == Pace::Read);
            changes -= usize::from(pace == Pace::Change);
            match result {
                Ok(exchange) => exchanges.extend(exchange),
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        failure.map_or(Ok(exchanges), |error| Err(error.into()))
    }

    async fn call(
        &self,
        asked: &ToolCall,
        is_cut: bool,
        batch: &Batch,
    ) -> Result<Option<Exchange>, StoreError> {
        let offered = if is_cut { Err(CUT_SHORT.into()) } else { self.offered(&asked.name) };
        let is_barred = offered.is_err() && !is_cut;
        let Screened { admitted, asked, hooked, remark } = self.screen(asked, offered).await;
        let is_barred = is_barred || hooked.veto().is_some();
        let mut call = Call {
            id: &asked.id,
            arguments: hooked.arguments.as_ref().unwrap_or(&asked.arguments),
            hook_permission: hooked.permission.as_ref(),
            turn: self,
            batch,
            context: self.tool_context(),
        };
        let action = admitted.and_then(|offered| match offered {
            Offered::Own(tool) => self.profile.tools.prepare(tool, &call),
            Offered::Mcp(tool) => self.profile.tools.prepare_mcp(tool, &call),
        });
        let (mut outcome, began) = match action {
            Ok(action) => {
                call.context.hidden = rules::hidden_from(&self.rules, &asked.name, action.need());
                self.perform(&call, action).await?
            }
            Err(problem) => {
                let card = Card { tool: clip(&asked.name, 80).into(), ..Card::default() };
                self.session.record(Event::CallStarted {
                    id: asked.id.clone(),
                    card,
                    asks: false,
                })?;
                (Outcome { refused: is_barred, ..Outcome::failure(problem) }, None)
            }
        };
        self.after_call(&asked, &hooked, began, &mut outcome).await;
        if let Some(remark) = remark.filter(|_| began.is_some()) {
            outcome.text = format!("{}\n\n{remark}", outcome.text.trim_end());
        }
        let exchange = Exchange::of(&asked, &outcome);
        self.session.record(Event::CallEnded { id: asked.id.clone(), outcome })?;
        Ok(exchange)
    }

    /// Settles the arguments, so that hooks judge what would run, and then asks the hooks.
    async fn screen(&self, asked: &ToolCall, offered: Result<Offered, String>) -> Screened {
        let (mut asked, mut hooked, mut remark) = (asked.clone(), Ruling::default(), None);
        let admit = async {
            let offered = offered?;
            let spec = match &offered {
                Offered::Own(tool) => self.profile.tools.accepted(*tool),
                Offered::Mcp(tool) => &tool.spec,
            };
            let settled = settle(spec, &asked.arguments)?;
            (asked.arguments, remark) = (settled.arguments, settled.remark);
            hooked = self.before_call(&asked, spec).await;
            if let Some(reason) = hooked.veto() {
                return Err(format!("blocked by hook: {reason}"));
            }
            if let Some(rewritten) = &mut hooked.arguments {
                let blame = |problem| format!("A hook's updatedInput is at fault. {problem}");
                *rewritten = settle(spec, rewritten).map_err(blame)?.arguments;
            }
            Ok(offered)
        };
        let admitted = admit.await;
        Screened { admitted, asked, hooked, remark }
    }

    /// Runs the action if it is permitted, and says when that began.
    async fn perform(
        &self,
        call: &Call<'_>,
        action: Box<dyn Action>,
    ) -> Result<(Outcome, Option<Instant>), StoreError> {
        let mut permit = self.permit(call, &*action).await?;
        let file = action.card().location.and(action.need().path().map(Path::to_owned));
        let began = permit.refusal.is_none().then(Instant::now);
        let mut outcome = match permit.refusal.take() {
            Some(refusal) => Outcome::refusal(refusal),
            None => action.run(call).await.unwrap_or_else(Outcome::failure),
        };
        if let (Some(change), Some(watcher)) = (outcome.change.take(), &self.profile.watcher) {
            watcher.edited(&change);
        }
        if let Some(file) = file.filter(|_| outcome.ok) {
            super::guidance::add_to_result(self, &file, &mut outcome)?;
        }
        permit.close(outcome.ok)?;
        Ok((outcome, began))
    }

    /// The arguments that a built-in tool was given for a call as the transcript has it.
    pub fn as_run<'a>(&self, tool: &str, written: &'a str) -> Cow<'a, str> {
        as_run(Tool::named(tool).map(|it| self.profile.tools.accepted(it)), written)
    }

    fn update_ledger(&self) -> Result<(), StoreError> {
        let ledger = &self.session.ledger;
        loop {
            let events = self.session.feed.read(ledger.cursor())?;
            if events.is_empty() {
                return Ok(());
            }
            events.iter().for_each(|each| ledger.follow(&each.event, each.cursor));
        }
    }

    fn offered(&self, name: &str) -> Result<Offered, String> {
        match self.toolbox.find_mcp(name) {
            Some(tool) => Ok(Offered::Mcp(tool)),
            None => self.toolbox.find(name).map(Offered::Own),
        }
    }

    fn tool_context(&self) -> Context {
        Context {
            workspace: self.session.workspace(),
            config: self.config.clone(),
            ledger: self.session.ledger.clone(),
            sandbox: self.session.confinement().and_then(Worktree::sandbox),
            spill_dir: self.session.bundle.spill_dir().into(),
            editor: self.session.clients().editor(),
            unguarded: self.session.permission_mode() == PermissionMode::Bypass,
            hidden: None,
            context_tokens: self.context_tokens(),
            cancel: self.cancel.clone(),
        }
    }
}

fn pace(call: &ToolCall) -> Pace {
    Tool::named(&call.name).map_or(Pace::Change, Tool::pace)
}
