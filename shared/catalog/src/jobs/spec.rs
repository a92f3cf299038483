//! What a job file says, and when its schedule is due.

use coddy_config::text::clip;
use coddy_config::yaml::{self, Node};
use coddy_config::{Mode, PermissionMode};
use croner::parser::{CronParser, Seconds, Year};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::definition::Layout;

/// A clock that is set back by no more than this runs no slot twice.
const LONGEST_CLOCK_STEP: jiff::SignedDuration = jiff::SignedDuration::from_hours(3);

const MAX_PROMPT_BYTES: usize = 64 << 10;

/// The frontmatter. A misspelt `mode` or `paused` must not go unnoticed, so unknown keys are refused.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct JobSpec {
    pub description: Option<String>,
    pub schedule: String,
    pub cwd: Option<String>,
    pub model: Option<String>,
    pub mode: Mode,
    pub agent: Option<String>,
    pub paused: bool,
    pub permission_mode: PermissionMode,
}

/// Five cron fields, in UTC. A slot is a minute that they match.
#[derive(Debug)]
pub struct Schedule(croner::Cron);

impl JobSpec {
    /// The keys, the schedule and the prompt of a file.
    pub(super) fn parse(file: &str) -> Result<(Self, Schedule, &str), String> {
        let layout = Layout::of(file)?;
        let mut keys = yaml::parse_untrusted(layout.keys).map_err(|error| {
            let problem = error.problem;
            let is_starred = layout.keys.contains("schedule: *");
            let remedy = if is_starred { "; put the schedule in quotes" } else { "" };
            format!("its frontmatter is not valid YAML ({problem}){remedy}")
        })?;
        if let Node::Map(entries) = &mut keys {
            entries.retain(|(_, value)| value.as_str() != Some(""));
        }
        let spec = Self::deserialize(keys).map_err(|error| format!("its frontmatter: {error}"))?;
        let schedule = Schedule::parse(&spec.schedule)?;
        match layout.body.trim() {
            "" => Err("it has no prompt: say below the frontmatter what is to be done".into()),
            prompt if prompt.len() > MAX_PROMPT_BYTES => {
                Err(format!("its prompt is larger than {} KiB", MAX_PROMPT_BYTES >> 10))
            }
            prompt => Ok((spec, schedule, prompt)),
        }
    }

    /// The text of a file with these keys, if that would be a job.
    pub fn render(&self, prompt: &str) -> Result<String, String> {
        let keys = serde_json::json!(self);
        let set = keys.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        let lines: String = set.map(|(key, value)| format!("{key}: {value}\n")).collect();
        let file = format!("---\n{lines}---\n{}\n", prompt.trim());
        Self::parse(&file)?;
        Ok(file)
    }
}

impl Schedule {
    pub(super) fn parse(fields: &str) -> Result<Self, String> {
        let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed);
        parser.sloppy_ranges(true).build().parse(fields).map(Self).map_err(|error| {
            format!(
                "its schedule {:?} is not five cron fields, such as \"0 9 * * 1-5\": {error}",
                clip(fields, 80)
            )
        })
    }

    /// The time up to which slots have been taken. A `last` slot that lies far ahead was taken
    /// under a wrong clock, and must not hold the job up until then.
    pub fn taken_until(now: Timestamp, last: Option<Timestamp>) -> Option<Timestamp> {
        last.filter(|last| last.duration_since(now) <= LONGEST_CLOCK_STEP)
    }

    /// The minute that `now` is in, if it is a slot and later than the `last` one taken.
    pub fn due(&self, now: Timestamp, last: Option<Timestamp>) -> Option<Timestamp> {
        let slot = Timestamp::from_second(now.as_second().div_euclid(60) * 60).ok()?;
        let matches = self.0.is_time_matching(&TimeZone::UTC.to_datetime(slot)).ok()?;
        (matches && Self::taken_until(now, last) < Some(slot)).then_some(slot)
    }

    pub fn next_after(&self, now: Timestamp) -> Option<Timestamp> {
        let now = TimeZone::UTC.to_datetime(Timestamp::from_second(now.as_second()).ok()?);
        TimeZone::UTC.to_timestamp(self.0.find_next_occurrence(&now, false).ok()?).ok()
    }
}
