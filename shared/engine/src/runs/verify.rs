//! Gets leave for a run's `verify`, as for a command of the one who asks for the run.

use super::Origin;
use super::plan::Plan;
use crate::session::tasks::TaskView;
use crate::turn::verify::{Place, Verify};
use crate::turn::{permit_command, permit_own_command};

/// Without leave, a call that names a line is refused. A resume that only inherits one goes on
/// unverified, since its caller has no way to leave the line out.
pub(super) async fn admit(plan: &mut Plan, origin: &Origin<'_>) -> Result<(), String> {
    let is_named = plan.spec.verify.is_some();
    if !is_named && plan.spec.resume.is_some() {
        plan.spec.verify = of_last_run(plan);
    }
    let Some(line) = &plan.spec.verify else { return Ok(()) };
    match Box::pin(permit(line, plan, origin)).await {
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
