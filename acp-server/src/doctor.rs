//! `coddy doctor`: whether all that a chat depends on works.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use coddy_admin::{Report, Tone};
use coddy_engine::Engine;
use coddy_engine::ops::{self, Diagnosis, Health};

pub async fn run(engine: Arc<Engine>, cwd: &Path, mut report: Report) -> anyhow::Result<ExitCode> {
    let all = ops::check_up(&engine, cwd).await;
    engine.shutdown().await;
    report.show(&all, |all, report| {
        report.table(["CHECK", "STATE", "FINDING"], all.iter().map(cells))
    })?;
    report.flush()?;
    let has_fault = all.iter().any(|it| it.health == Health::Fault);
    Ok(if has_fault { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn cells(diagnosis: &Diagnosis) -> [coddy_admin::Span; 3] {
    let state = match diagnosis.health {
        Health::Ok => Tone::Good.of("ok"),
        Health::Warning => Tone::Notice.of("warning"),
        Health::Fault => Tone::Bad.of("fault"),
    };
    [(&diagnosis.subject).into(), state, coddy_config::text::one_line(&diagnosis.text).into()]
}
