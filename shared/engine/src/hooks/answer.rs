//! What one hook answered, and what the answers to one event come to.

use crate::permission::HookPermission;
use coddy_catalog::{HookEvent, lenient_json};
use coddy_config::Secrets;
use coddy_config::text::{clip, one_line, without_bom};
use coddy_tools::shell::Response;
use serde::Deserialize;
use serde_json::{Map, Value};

/// Of a reason, a message or a piece of context.
pub(super) const MAX_TEXT_CHARS: usize = 10_000;
const BLOCKING_EXIT: i32 = 2;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Answer {
    #[serde(rename = "continue")]
    goes_on: Option<bool>,
    stop_reason: Option<String>,
    pub system_message: Option<String>,
    decision: Option<String>,
    reason: Option<String>,
    hook_specific_output: Option<Specific>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Specific {
    permission_decision: Option<String>,
    permission_decision_reason: Option<String>,
    updated_input: Option<Map<String, Value>>,
    #[serde(alias = "updatedMCPToolOutput")]
    updated_tool_output: Option<Value>,
    additional_context: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Decision {
    Allow,
    Silent,
    Ask,
    Block,
}

#[derive(Default)]
pub(crate) struct Ruling {
    /// The first reason to block.
    pub blocked: Option<String>,
    /// Why the whole turn must end.
    pub halt: Option<String>,
    pub permission: Option<HookPermission>,
    /// In place of the model's.
    pub arguments: Option<String>,
    /// In place of the result of a call.
    pub output: Option<String>,
    /// For the model, each with its label.
    pub context: Vec<String>,
}

pub(super) fn read(event: HookEvent, response: Response) -> Result<Answer, String> {
    let Response { exit, stdout, stderr } = response;
    let stdout = without_bom(&stdout);
    let parsed = stdout.starts_with('{').then(|| lenient_json::<Answer>(stdout.as_bytes()));
    let takes_text = matches!(event, HookEvent::SessionStart | HookEvent::UserPromptSubmit);
    match (exit.code, parsed) {
        (Some(BLOCKING_EXIT), parsed) => {
            let answer = parsed.and_then(Result::ok).unwrap_or_default();
            let reason = answer.reason.or(Some(stderr));
            Ok(Answer { decision: Some("block".into()), reason, ..answer })
        }
        (Some(0), Some(parsed)) => parsed.map_err(|error| format!("its JSON is bad: {error}")),
        (Some(0), None) => {
            let additional_context = takes_text.then(|| stdout.to_owned());
            let specific = Specific { additional_context, ..Specific::default() };
            Ok(Answer { hook_specific_output: Some(specific), ..Answer::default() })
        }
        // A guard that said no is heard, however it then ended.
        (_, Some(Ok(answer))) if answer.decision() > Decision::Silent => Ok(answer),
        _ => Err(format!("{exit} {}", clip(&one_line(&stderr), 300)).trim_end().into()),
    }
}

impl Answer {
    pub fn updated_input(&self) -> Option<&Map<String, Value>> {
        self.hook_specific_output.as_ref()?.updated_input.as_ref()
    }

    fn decisions(&self) -> impl Iterator<Item = Decision> {
        let specific = self.hook_specific_output.iter().flat_map(|it| &it.permission_decision);
        self.decision.iter().chain(specific).filter_map(|word| match &*word.to_lowercase() {
            "" => None,
            "block" | "deny" => Some(Decision::Block),
            "allow" | "approve" => Some(Decision::Allow),
            // A decision that is not understood is left to the person.
            _ => Some(Decision::Ask),
        })
    }

    /// The strictest thing that it says.
    pub fn decision(&self) -> Decision {
        let halt = (self.goes_on == Some(false)).then_some(Decision::Block);
        self.decisions().chain(halt).max().unwrap_or(Decision::Silent)
    }

    pub fn withdraw_allow(&mut self) {
        if self.decision() == Decision::Allow {
            self.decision = None;
            self.hook_specific_output.get_or_insert_default().permission_decision = None;
        }
    }

    /// Of one hook's answers to two views of a call, the stricter counts, and the first rewrite.
    pub fn tighten(&mut self, other: Self) {
        let input = self.updated_input().or(other.updated_input()).cloned();
        match other.decision() {
            Decision::Silent => self.withdraw_allow(),
            decision if decision > self.decision() => *self = other,
            _ => {}
        }
        self.hook_specific_output.get_or_insert_default().updated_input = input;
    }
}

impl Ruling {
    pub(super) fn block(&mut self, reason: String) {
        self.blocked.get_or_insert(reason);
    }

    pub(super) fn ask(&mut self, reason: String) {
        self.permission = Some(HookPermission::Ask(reason));
    }

    pub(super) fn add(&mut self, answer: Answer) {
        let said = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        let or_none = |text| said(text).unwrap_or_else(|| "no reason given".into());
        let decision = answer.decisions().max();
        let specific = answer.hook_specific_output.unwrap_or_default();
        let reason = or_none(said(specific.permission_decision_reason).or(answer.reason));
        match decision {
            Some(Decision::Block) => self.block(reason),
            Some(Decision::Ask) => self.ask(reason),
            Some(Decision::Allow) => _ = self.permission.get_or_insert(HookPermission::Allow),
            _ => {}
        }
        if answer.goes_on == Some(false) {
            self.halt.get_or_insert(or_none(answer.stop_reason));
        }
        if let Some(output) = specific.updated_tool_output {
            self.output = Some(output.as_str().map_or_else(|| output.to_string(), str::to_owned));
        }
        let context = said(specific.additional_context);
        self.context.extend(context.map(|text| format!("Hook context: {text}")));
    }

    /// Keys go first, so that the cut cannot leave half of one.
    pub(super) fn redact(&mut self, secrets: &Secrets) {
        self.output.iter_mut().for_each(|output| secrets.redact_in_place(output));
        let asked = match &mut self.permission {
            Some(HookPermission::Ask(reason)) => Some(reason),
            _ => None,
        };
        let reasons = self.blocked.iter_mut().chain(&mut self.halt).chain(asked);
        for text in reasons.chain(&mut self.context) {
            *text = clip(&secrets.redact(text), MAX_TEXT_CHARS).into_owned();
        }
    }

    /// Why what the event announced must not happen.
    pub fn veto(&self) -> Option<&str> {
        self.blocked.as_deref().or(self.halt.as_deref())
    }
}
