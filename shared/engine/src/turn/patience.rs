//! How long a turn bears with a failing provider.
//!
//! A request that was turned away is simply made again. A reply that broke off, or a request
//! that ran out of such retries, is a failed call: the turn pauses for longer and takes a new round.

use std::time::Duration;

use coddy_config::AgentSettings;
use coddy_model::{ErrorKind, ModelError};
use coddy_store::Retry;

const LONGEST_RETRY_PAUSE: Duration = Duration::from_secs(60);
/// Pauses after failed calls in a row, in units of `agent.llm_retry_base_ms`.
const RECOVERY_PAUSES: [u64; 5] = [5, 20, 80, 120, 120];
/// For a turn that a person waits for, and for its memory run.
const AWAITED_RECOVERIES: usize = 2;

/// How long to leave a provider alone that has turned a request away, after `made` retries of it.
pub(super) fn backoff(error: &ModelError, made: u32, settings: &AgentSettings) -> Option<Duration> {
    let asked_for = match error.kind {
        ErrorKind::RateLimited { retry_after } | ErrorKind::Unavailable { retry_after } => {
            retry_after
        }
        ErrorKind::Unreachable => None,
        _ => return None,
    };
    let doubled = settings.llm_retry_base_ms.saturating_mul(1 << made.min(16));
    Some(asked_for.unwrap_or(Duration::from_millis(doubled)).min(LONGEST_RETRY_PAUSE))
}

/// The retry after `made` earlier ones of the same request, if there is to be one.
pub(super) fn retry(error: &ModelError, made: u32, settings: &AgentSettings) -> Option<Retry> {
    let pause = backoff(error, made, settings)?;
    (made < settings.llm_retry_max).then(|| Retry {
        error: error.message.clone(),
        pause_ms: pause.as_millis() as u64,
        attempt: made + 1,
        attempts: settings.llm_retry_max,
        is_same_request: true,
    })
}

/// The recovery after `made` earlier ones in a row, if there is to be one.
pub(super) fn recovery(
    error: &ModelError,
    made: u32,
    is_awaited: bool,
    settings: &AgentSettings,
) -> Option<Retry> {
    let pauses = if is_awaited { &RECOVERY_PAUSES[..AWAITED_RECOVERIES] } else { &RECOVERY_PAUSES };
    let is_transient = error.kind.passes_with_time();
    let units = pauses.get(made as usize).filter(|_| is_transient && settings.llm_retry_max > 0)?;
    Some(Retry {
        error: error.message.clone(),
        pause_ms: units.saturating_mul(settings.llm_retry_base_ms),
        attempt: made + 1,
        attempts: pauses.len() as u32,
        is_same_request: false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The pauses, in seconds, until `next` gives up.
    fn pauses(next: impl Fn(u32) -> Option<Retry>) -> Vec<u64> {
        (0..).map_while(next).map(|retry| retry.pause_ms / 1000).collect()
    }

    #[test]
    fn each_kind_of_failure_has_its_pauses() {
        let error = |kind| ModelError { kind, message: String::new() };
        let (reset, fatal) = (error(ErrorKind::Interrupted), error(ErrorKind::Fatal));
        let limited = error(ErrorKind::RateLimited { retry_after: Some(Duration::from_secs(999)) });
        let usual = AgentSettings::default();
        let off = AgentSettings { llm_retry_max: 0, ..AgentSettings::default() };
        assert_eq!(pauses(|made| retry(&error(ErrorKind::Unreachable), made, &usual)), [1, 2, 4]);
        assert_eq!(pauses(|made| retry(&limited, made, &usual)), [60, 60, 60]);
        assert_eq!(pauses(|made| recovery(&reset, made, false, &usual)), [5, 20, 80, 120, 120]);
        assert_eq!(pauses(|made| recovery(&reset, made, true, &usual)), [5, 20]);
        let never = [
            retry(&reset, 0, &usual),
            recovery(&fatal, 0, false, &usual),
            recovery(&reset, 0, false, &off),
        ];
        assert_eq!(never, [None, None, None]);
    }
}
