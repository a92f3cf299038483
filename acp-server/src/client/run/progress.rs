//! A run's progress on stderr. A terminal gets a line for each phase, kept up to date. A log gets
//! a line when a phase begins, and the tallies at the end.

use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};

use coddy_config::text::{one_line, printable};
use coddy_store::{PhaseProgress, SessionId, TaskRecord};
use crossterm::cursor::MoveToPreviousLine;
use crossterm::execute;
use crossterm::style::Print;
use crossterm::terminal::{self, Clear, ClearType, DisableLineWrap, EnableLineWrap};

/// Nothing here fails: a run goes on although its stderr is closed.
#[derive(Default)]
pub(super) struct Progress {
    is_terminal: bool,
    run: Option<SessionId>,
    /// The phases that have agents, as they were last told.
    tallies: Vec<String>,
    /// How many lines at the foot of the terminal are to be drawn over.
    drawn: u16,
    begun: HashSet<String>,
    logged: u64,
}

impl Progress {
    pub fn new() -> Self {
        let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        Self { is_terminal: io::stderr().is_terminal() && !is_dumb, ..Self::default() }
    }

    pub fn run_id(&self) -> Option<SessionId> {
        self.run.clone()
    }

    pub fn follow(&mut self, task: &TaskRecord) {
        let Some((run, now)) = task.agent.as_ref().and_then(|it| Some((it, it.workflow.as_ref()?)))
        else {
            return;
        };
        if self.run.replace(run.session_id.clone()).is_none() {
            self.remark(&format!("workflow {}, run {}", now.name, run.session_id));
        }
        let active = || now.phases.iter().filter(|phase| phase.agents() > 0);
        for phase in active().filter(|phase| !phase.title.is_empty()) {
            if !self.is_terminal && self.begun.insert(phase.title.clone()) {
                self.remark(&format!("phase {}", one_line(&phase.title)));
            }
        }
        let new = now.logged.saturating_sub(self.logged) as usize;
        self.logged = self.logged.max(now.logged);
        if new > now.log.len() {
            self.remark(&format!("{} lines of the log are left out", new - now.log.len()));
        }
        for line in &now.log[now.log.len().saturating_sub(new)..] {
            self.print(&one_line(line));
        }
        let tallies: Vec<_> = active().map(PhaseProgress::to_string).collect();
        if tallies != self.tallies || self.drawn == 0 {
            self.tallies = tallies;
            self.draw();
        }
    }

    pub fn remark(&mut self, text: &str) {
        self.print(&format!("coddy: {}", text.trim()));
    }

    /// Leaves the tallies for good.
    pub fn finish(&mut self) {
        for line in std::mem::take(&mut self.tallies) {
            self.print(&line);
        }
    }

    /// Takes the tallies off the terminal, until the next news.
    pub fn make_way(&mut self) {
        if let lines @ 1.. = std::mem::take(&mut self.drawn) {
            write(&format!("{}{}", MoveToPreviousLine(lines), Clear(ClearType::FromCursorDown)));
        }
    }

    fn print(&mut self, text: &str) {
        self.make_way();
        write(&format!("{}\n", printable(text)));
    }

    fn draw(&mut self) {
        if !self.is_terminal {
            return;
        }
        self.make_way();
        // What has scrolled off the screen could not be drawn over.
        let room = terminal::size().map_or(1, |(_, rows)| rows.saturating_sub(2).max(1));
        let latest = &self.tallies[self.tallies.len().saturating_sub(room.into())..];
        if !latest.is_empty() {
            self.drawn = latest.len() as u16;
            let lines = Print(printable(&latest.join("\n")).into_owned());
            let _ = execute!(io::stderr(), DisableLineWrap, lines, EnableLineWrap, Print('\n'));
        }
    }
}

fn write(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}
