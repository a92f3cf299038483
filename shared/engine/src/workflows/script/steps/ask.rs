//! `ask()`: the user's word, from a form, or from permission prompts where there are no forms.

use coddy_catalog::Tool;
use coddy_config::text::{clip, one_line};
use coddy_store::{Card, Event, Outcome};
use serde_json::Value;

use super::StepError;
use crate::permission::{Interviewer, MAX_OPTIONS, Question, QuestionOption, REJECTED};
use crate::turn::{Call, announce_permission_request};

const YES: &str = "Yes";
const NO: &str = "No";
/// Without a form, each option is a prompt.
const MAX_PROMPTED_OPTIONS: usize = 5;
const MAX_QUESTION_CHARS: usize = 8_000;
const MAX_OPTION_CHARS: usize = 200;

pub(super) async fn run(
    question: &str,
    options: &[String],
    call: &Call<'_>,
) -> Result<Value, StepError> {
    let is_too_long = question.chars().count() > MAX_QUESTION_CHARS
        || options.iter().any(|option| option.chars().count() > MAX_OPTION_CHARS);
    if is_too_long || options.len() > MAX_OPTIONS {
        return Err(StepError::Throw(format!(
            "ask() takes a question of at most {MAX_QUESTION_CHARS} characters, and at most \
             {MAX_OPTIONS} options of {MAX_OPTION_CHARS}"
        )));
    }
    let (session, secrets) = (&call.turn.session, &call.turn.config.secrets);
    let shown = Vec::from_iter(options.iter().map(|option| secrets.redact(option).into_owned()));
    let subject = secrets.redact(question).into_owned();
    let card = Card { tool: Tool::Question.name().into(), subject, location: None };
    session.record(Event::CallStarted { id: call.id.into(), card: card.clone(), asks: false })?;
    let chosen = match session.clients.interviewer() {
        Some(interviewer) => by_form(&card.subject, &shown, &*interviewer, call).await,
        None => by_prompts(&card, &shown, call).await,
    };
    let answer =
        chosen.map(|at| options.get(at).map_or(Value::Bool(at == 0), |it| it.as_str().into()));
    let outcome = match &answer {
        Ok(answer) => Outcome::success(secrets.redact(&answer.to_string())),
        Err(why) => Outcome::failure(why),
    };
    session.record(Event::CallEnded { id: call.id.into(), outcome })?;
    answer.map_err(|why| {
        StepError::Halt(format!(
            "the question {:?} has no answer ({why}). Resume where you can answer it: in a chat, \
             or with `coddy run --resume` in a terminal",
            clip(&one_line(&card.subject), MAX_OPTION_CHARS)
        ))
    })
}

/// Both ways give the place of the chosen option. Without options, 0 is a yes and 1 a no.
async fn by_form(
    question: &str,
    options: &[String],
    interviewer: &dyn Interviewer,
    call: &Call<'_>,
) -> Result<usize, String> {
    let labels = if options.is_empty() { &[YES.into(), NO.into()] } else { options };
    let option = |label: &String| QuestionOption { label: label.clone(), description: None };
    let form = [Question {
        question: question.into(),
        header: None,
        multiple: false,
        options: labels.iter().map(option).collect(),
        custom: false,
    }];
    let turn = call.turn;
    let _asking = turn.line_up_to_ask().await.ok_or("the run was cancelled")?;
    // The form is shown in the chat, where the workflow has one card.
    let card = turn.session.task().and_then(|task| task.tool_call_id);
    let asking = interviewer.ask(card.as_deref().unwrap_or(call.id), &form);
    let answers = turn.cancel.run_until_cancelled(asking).await.ok_or("the run was cancelled")?;
    let answer = answers.ok().into_iter().flatten().flatten().next();
    let chosen = answer.and_then(|answer| labels.iter().position(|label| *label == answer));
    chosen.ok_or_else(|| "no option was chosen".into())
}

async fn by_prompts(card: &Card, options: &[String], call: &Call<'_>) -> Result<usize, String> {
    if options.is_empty() {
        let is_yes = prompt(card, 0, "Allow is a yes, and Reject is a no".into(), call).await?;
        return Ok(usize::from(!is_yes));
    }
    if options.len() > MAX_PROMPTED_OPTIONS {
        return Err(format!(
            "this client shows no forms, which more than {MAX_PROMPTED_OPTIONS} options need"
        ));
    }
    for (at, option) in options.iter().enumerate() {
        let next = match &options[at + 1..] {
            [] => "stops the workflow".into(),
            rest => format!("goes on to {rest:?}"),
        };
        let card = Card { subject: format!("{} → {option}", card.subject), ..card.clone() };
        if prompt(&card, at, format!("Allow answers {option:?}, and Reject {next}"), call).await? {
            return Ok(at);
        }
    }
    Err("every option was rejected".into())
}

/// Only a person's own Reject is a no.
async fn prompt(card: &Card, at: usize, reason: String, call: &Call<'_>) -> Result<bool, String> {
    let mut asking = call.turn.line_up_to_ask().await.ok_or("the run was cancelled")?;
    let mut request = asking.request(&format!("{}-{at}", call.id), card.clone(), Vec::new());
    request.reason = Some(reason);
    announce_permission_request(call, &request).await;
    let id = request.id.clone();
    let decision = asking.ask_until(request, std::future::pending()).await?;
    asking.stage.record_or_log(Event::RelayEnded { id, ok: decision.is_ok(), ran: None });
    match decision {
        Ok(()) => Ok(true),
        Err(why) if why.starts_with(REJECTED) => Ok(false),
        Err(why) => Err(why),
    }
}
