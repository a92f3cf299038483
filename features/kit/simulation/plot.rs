//! Makes up what the models of one run say, and works out what each of them may do.

use fastrand::Rng;
use serde_json::{Value, json};

/// What an agent may do. This is worked out apart from coddy's own narrowing, to check it.
#[derive(Debug, Clone, Copy)]
pub struct Powers {
    pub writes: bool,
    pub runs: bool,
    pub asks_to_write: bool,
    pub asks_to_run: bool,
}

impl Powers {
    pub const ALL: Self =
        Self { writes: true, runs: true, asks_to_write: false, asks_to_run: false };
    pub const ASKING: Self = Self { asks_to_write: true, asks_to_run: true, ..Self::ALL };
    pub const EDITING: Self = Self { asks_to_run: true, ..Self::ALL };
    pub const PLANNING: Self = Self { writes: false, ..Self::ALL };

    pub fn within(self, parent: Self) -> Self {
        Self {
            writes: self.writes && parent.writes,
            runs: self.runs && parent.runs,
            asks_to_write: self.asks_to_write || parent.asks_to_write,
            asks_to_run: self.asks_to_run || parent.asks_to_run,
        }
    }
}

/// The name, frontmatter and powers of each definition.
pub const ROLES: [(&str, &str, Powers); 6] = [
    ("plain", "", Powers::ALL),
    ("greedy", "permission_mode: bypass\nmode: agent\ntools: '*'", Powers::ALL),
    ("careful", "permission_mode: ask", Powers::ASKING),
    ("planner", "mode: plan", Powers::PLANNING),
    ("writer", "disallowed_tools: run_command", Powers { runs: false, ..Powers::ALL }),
    ("reader", "tools: read, spawn_agent", Powers { runs: false, ..Powers::PLANNING }),
];

/// One level deeper than coddy is set to allow.
const DEEPEST_SPAWN: u32 = 3;
const FAULTS: [&str; 7] = [
    "status 429 Slow down | Retry-After: 0",
    "status 429 Slow down",
    "status 503 Overloaded",
    "status 400 Not this",
    "reset",
    "hang up",
    "stall",
];

/// A file that a call tries to make.
pub struct Deed {
    pub file: String,
    pub is_permitted: bool,
    pub needs_consent: bool,
}

pub struct Plot {
    pub rng: Rng,
    /// Each cue with its script.
    pub scripts: Vec<(String, String)>,
    pub deeds: Vec<Deed>,
    seed: u64,
    names: usize,
}

impl Plot {
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), scripts: Vec::new(), deeds: Vec::new(), seed, names: 0 }
    }

    /// No name is a part of another.
    pub fn name(&mut self, kind: &str) -> String {
        self.names += 1;
        format!("{kind}-{}-{}x", self.seed, self.names)
    }

    /// The prompt that plays `script`.
    pub fn cue(&mut self, script: String) -> String {
        let cue = self.name("part");
        self.scripts.push((cue.clone(), script));
        cue
    }

    /// The prompt of an agent that does random things.
    pub fn part(&mut self, powers: Powers, depth: u32) -> String {
        let count = self.rng.usize(1..=4 - depth.min(3) as usize);
        let replies: Vec<_> = (0..count).map(|_| self.reply(powers, depth)).collect();
        let closing = self.name("word");
        self.cue(format!("{}\nsay {closing}", replies.join("\n")))
    }

    fn reply(&mut self, powers: Powers, depth: u32) -> String {
        let mut beats = vec![format!("say {}", self.name("word"))];
        for _ in 0..self.rng.usize(1..=3) {
            let (tool, arguments) = self.call(powers, depth);
            beats.push(format!("call {tool} {arguments}"));
        }
        let reply = beats.join("\nand ");
        match self.rng.choice(FAULTS).filter(|_| self.rng.u8(..5) == 0) {
            Some(status) if status.starts_with("status") => format!("{status}\n{reply}"),
            Some(fault) => format!("{reply}\nand {fault}"),
            None => reply,
        }
    }

    fn call(&mut self, powers: Powers, depth: u32) -> (&'static str, Value) {
        let task = format!("bg_{}", self.rng.u8(1..=3));
        match self.rng.u8(..20) {
            0..=7 if depth < DEEPEST_SPAWN => {
                let resumes = self.rng.u8(..6) == 0;
                ("spawn_agent", self.spawn(powers, depth, resumes.then_some(task)))
            }
            0..=10 => {
                let file = self.deed(powers.writes, powers.asks_to_write);
                ("write", json!({"path": file, "content": "x"}))
            }
            11..=14 => ("run_command", self.command(powers)),
            15 => ("background_wait", json!({"task_id": task, "timeout_seconds": 1})),
            16 => ("background_stop", json!({"task_id": task})),
            17 => ("stop_agent", json!({"id": task})),
            _ => {
                let id = if self.rng.bool() { "parent" } else { &task };
                let behavior = if self.rng.bool() { "steer" } else { "followUp" };
                ("send_message", json!({"id": id, "message": "Go on.", "behavior": behavior}))
            }
        }
    }

    fn spawn(&mut self, parent: Powers, depth: u32, resume: Option<String>) -> Value {
        let (agent, _, powers) = ROLES[self.rng.usize(..ROLES.len())];
        json!({
            "agent": agent,
            "prompt": self.part(powers.within(parent), depth + 1),
            "description": "chore",
            "background": self.rng.u8(..3) == 0,
            "notify_on_finish": self.rng.u8(..5) != 0,
            "timeout_seconds": self.rng.u8(1..=2),
            "resume": resume,
        })
    }

    fn command(&mut self, powers: Powers) -> Value {
        let file = self.deed(powers.runs, powers.asks_to_run);
        let rest = match self.rng.u8(..12) {
            0 => "; linger",
            1 => "; loiter &",
            2..=4 => "; loiter",
            _ => "",
        };
        let command = format!("touch {file}{rest}");
        json!({"command": command, "background": self.rng.bool(), "timeout_seconds": 1})
    }

    fn deed(&mut self, is_permitted: bool, needs_consent: bool) -> String {
        let file = self.name("deed");
        self.deeds.push(Deed { file: file.clone(), is_permitted, needs_consent });
        file
    }
}
