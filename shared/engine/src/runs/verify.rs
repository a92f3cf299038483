//! Gets leave for a run's `verify`, as for a command of the one who asks for the run.

use std::collections::HashMap;

use coddy_config::PermissionMode;

use super::Origin;
use super::plan::Plan;
use crate::session::tasks::TaskView;
use crate::turn::verify::{Place, Verify};
use crate::turn::{permit_command, permit_own_command};

/// The answers for the `verify` lines of one workflow's agents.
#[derive(Default)]
pub(crate) struct Leaves(tokio::sync::Mutex<Answers>);

#[derive(Default)]
struct Answers {
    /// By the line, and whether it runs in a copy.
    given: HashMap<(String, bool), (PermissionMode, Verify)>,
    /// It ends the workflow, so nothing more is asked.
    refusal: Option<String>,
    /// A coddy on another machine has got the leave.
    is_given_elsewhere: bool,
}

impl Leaves {
    pub fn given_elsewhere() -> Self {
        Self(Answers { is_given_elsewhere: true, ..Answers::default() }.into())
    }

    async fn permit(&self, line: &str, plan: &Plan, origin: &Origin<'_>) -> Result<Verify, String> {
        let mut answers = self.0.lock().await;
        let (key, mode) = ((line.to_owned(), plan.spec.isolated), plan.parent.permission_mode());
        if answers.is_given_elsewhere {
            return Ok(Verify { line: line.into(), place: Place::ChildsCopy });
        }
        if let Some(why) = &answers.refusal {
            return Err(why.clone());
        }
        if let Some((_, verify)) = answers.given.get(&key).filter(|(then, _)| *then == mode) {
            return Ok(verify.clone());
        }
        let answer = permit(line, plan, origin).await;
        match &answer {
            Ok(verify) => drop(answers.given.insert(key, (mode, verify.clone()))),
            Err(why) => answers.refusal = Some(why.clone()),
        }
        answer
    }
}

/// Without leave, a call that names a line is refused. A resume that only inherits one goes on
/// unverified, since its caller has no way to leave the line out.
pub(super) async fn admit(plan: &mut Plan, origin: &Origin<'_>) -> Result<(), String> {
    let is_named = plan.spec.verify.is_some();
    if !is_named && plan.spec.resume.is_some() && !plan.goes_on() {
        plan.spec.verify = of_last_run(plan);
    }
    let Some(line) = &plan.spec.verify else { return Ok(()) };
    let answer = match origin.leaves {
        Some(leaves) => Box::pin(leaves.permit(line, plan, origin)).await,
        None => Box::pin(permit(line, plan, origin)).await,
    };
    match answer {
        Ok(verify) => plan.verify = Some(verify),
        Err(why) if is_named || origin.turn.is_some_and(|turn| turn.cancel.is_cancelled()) => {
            return Err(format!("no subagent was started, since its verify may not run: {why}"));
        }
        Err(why) => plan.unverified = Some(format!("Its verify was not run: {why}")),
    }
    Ok(())
}

async fn permit(line: &str, plan: &Plan, origin: &Origin<'_>) -> Result<Verify, String> {
    let call = origin.call.filter(|call| call.turn.session.id() == plan.parent.id());
    let call = call.ok_or("only its parent's model can ask for that")?;
    if plan.spec.isolated {
        return Ok(Verify { line: permit_command(call, line).await?, place: Place::ChildsCopy });
    }
    let (line, sandbox) = permit_own_command(call, line).await?;
    Ok(Verify { line, place: Place::Callers(sandbox) })
}

fn of_last_run(plan: &Plan) -> Option<String> {
    let tasks = TaskView::for_model(&plan.parent).list();
    let last = tasks.iter().rfind(|task| task.is_run_of(&plan.child))?;
    plan.parent.bundle.tasks().run(last.id).spec()?.verify
}
