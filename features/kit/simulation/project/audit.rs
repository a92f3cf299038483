//! What must hold of the user's files after every turn, and of the machine at the end.

use std::collections::BTreeMap;
use std::fs;

use crate::kit::sandbox::{self, Sandbox};
use crate::kit::simulation::LOOK_EVERY;
use crate::kit::wait::DEADLINE;
use crate::kit::world::Exit;

pub const FILES: [&str; 3] = ["a.txt", "b.txt", "c.txt"];
pub const LINES_AT_FIRST: usize = 12;

/// Every line that anyone writes is unlike any other.
#[derive(Default)]
pub struct Lines {
    /// Each with its file.
    pub users: Vec<(&'static str, String)>,
    /// The prompts for a landing that the user allowed, with their diffs.
    approved: Vec<String>,
    /// The children's lines at the last look, and in how many files each was.
    landed: BTreeMap<String, usize>,
}

impl Lines {
    /// Puts the project back to its start.
    pub async fn commit(sandbox: &Sandbox) -> Self {
        let mut lines = Self::default();
        for file in FILES {
            let own = Vec::from_iter((1..=LINES_AT_FIRST).map(|number| format!("first {number}")));
            sandbox::write(&sandbox.workspace.join(file), &(own.join("\n") + "\n"));
            lines.users.extend(own.into_iter().map(|line| (file, line)));
        }
        let commit =
            "git -c user.name=a -c user.email=a@example.com commit --allow-empty -qm Start";
        let exit =
            Exit::of_shell(sandbox, &format!("git add *.txt && git clean -qfd && {commit}")).await;
        assert_eq!(exit.status, Some(0), "{}", exit.stderr);
        lines
    }

    pub fn approve(&mut self, prompt: &str) {
        self.approved.push(prompt.into());
    }

    pub fn check_the_users(&self, sandbox: &Sandbox, place: &str) {
        let texts =
            BTreeMap::from(FILES.map(|it| (it, sandbox::read(&sandbox.workspace.join(it)))));
        for (file, line) in &self.users {
            let times = texts[file].lines().filter(|it| it == line).count();
            assert_eq!(
                times, 1,
                "a line of the user's is lost or doubled: {line} in {file}, {place}"
            );
        }
    }

    /// Returns how many have come since the last look, and how many have gone.
    pub fn check_the_childrens(&mut self, sandbox: &Sandbox, place: &str) -> (usize, usize) {
        let (texts, mut now) =
            (FILES.map(|it| sandbox::read(&sandbox.workspace.join(it))), BTreeMap::new());
        for line in texts.iter().flat_map(|text| text.lines()) {
            if !self.users.iter().any(|(_, own)| own == line) {
                *now.entry(line.to_owned()).or_default() += 1;
            }
        }
        for (line, files) in &now {
            // The first prompt that has it is that of its own landing.
            let shown =
                self.approved.iter().map(|it| it.matches(line.as_str()).count()).find(|it| *it > 0);
            assert!(
                shown.is_some() && line.starts_with("work-"),
                "{line} has landed unapproved, {place}"
            );
            // A child that was stopped may have got to one file only.
            assert!(*files == 2 || shown == Some(1), "{line} has landed in {files} files, {place}");
        }
        let before = std::mem::replace(&mut self.landed, now);
        let lacking = |all: &BTreeMap<_, _>, others: &BTreeMap<_, _>| {
            all.keys().filter(|it| !others.contains_key(*it)).count()
        };
        (lacking(&self.landed, &before), lacking(&before, &self.landed))
    }
}

/// Once every process there has ended.
pub async fn has_far_copy(sandbox: &Sandbox) -> bool {
    let far = sandbox.outside.join("far");
    let line = format!("cd {far:?} && flock running find .coddy -maxdepth 4 -name copy.json");
    !Exit::of_shell(sandbox, &line).await.stdout.is_empty()
}

/// Deletes the chat. A runner tidies up a moment after its work has come back.
pub async fn check_that_nothing_is_left(sandbox: &Sandbox, session: &str, place: &str) {
    let deleted = Exit::of_shell(sandbox, &format!("coddy sessions delete {session}")).await;
    assert_eq!(deleted.status, Some(0), "the chat is left: {}, {place}", deleted.stderr);
    let mut ticks = tokio::time::interval(LOOK_EVERY);
    let gone = async {
        while !leftovers(sandbox).await.is_empty() {
            ticks.tick().await;
        }
    };
    if tokio::time::timeout(DEADLINE, gone).await.is_err() {
        assert_eq!(leftovers(sandbox).await, "", "something is left, {place}");
    }
}

/// Refs, stray files, copies at either end, and mounts in any namespace.
async fn leftovers(sandbox: &Sandbox) -> String {
    let far = sandbox.outside.join("far/.coddy");
    let line = format!(
        "git for-each-ref | grep -v \"$(git symbolic-ref HEAD)$\"; git ls-files -o | grep -v -e ^deed- -e ^sed; \
         find \"$CODDY_HOME\" {far:?} -maxdepth 4 -name copy.json"
    );
    let mut left = Exit::of_shell(sandbox, &line).await.stdout;
    // A mount names its source from the top of that file system, wherever that is.
    let own = sandbox.outside.parent().and_then(|it| it.file_name()?.to_str()).unwrap();
    for process in fs::read_dir("/proc").unwrap().flatten() {
        if fs::read_to_string(process.path().join("mountinfo")).is_ok_and(|it| it.contains(own)) {
            left += &format!("the mounts of {}\n", process.path().display());
        }
    }
    left
}
