//! The language in which a feature says what the model answers. `features/README.md` lists it.

use super::vendor::Trouble;

#[derive(Debug, Clone)]
pub enum Beat {
    Say(String),
    Think(String),
    Call {
        id: Option<String>,
        tool: String,
        arguments: String,
    },
    Usage(Usage),
    /// Ends the reply as one that reached its token limit.
    RunOutOfTokens,
    /// Ends the reply with this reason, in the server's own word.
    Finish(String),
    Nothing,
    /// Ends the HTTP body properly, with the reply unfinished.
    HangUp,
    Reset,
    Stall,
    KeepAlive,
    WaitFor(String),
    /// Holds the reply until this many have got to such a beat.
    Gather(usize),
    Trouble(Trouble),
    Status {
        code: u16,
        headers: Vec<String>,
        message: String,
    },
}

#[derive(Debug, Clone, Copy)]
pub struct Usage {
    /// Cached tokens included.
    pub input: u64,
    pub output: u64,
    pub cached: u64,
    /// To the cache.
    pub written: u64,
}

impl Default for Usage {
    fn default() -> Self {
        Self { input: 100, output: 10, cached: 0, written: 0 }
    }
}

pub type Reply = Vec<Beat>;

/// Each line is a reply, unless it starts with `and`, which adds to the reply before.
pub fn parse(text: &str) -> Vec<Reply> {
    let mut replies: Vec<Reply> = Vec::new();
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        match first_word(line) {
            ("and", more) => replies.last_mut().expect("a reply before `and`").push(beat(more)),
            ("again", times) => {
                let last = replies.last().expect("a reply before `again`").clone();
                replies.extend(vec![last; first_word(times).0.parse().expect("a number")]);
            }
            _ => replies.push(vec![beat(line)]),
        }
    }
    for (number, reply) in (1..).zip(&mut replies) {
        for beat in reply {
            if let Beat::Call { arguments, .. } = beat {
                *arguments = arguments.replace("{n}", &format!("{number}"));
            }
        }
    }
    replies
}

fn beat(line: &str) -> Beat {
    match first_word(line) {
        ("say", text) => Beat::Say(text.to_owned()),
        ("think", text) => Beat::Think(text.to_owned()),
        ("call", rest) => {
            let (tool, rest) = first_word(rest);
            let named = rest.strip_prefix("as ").map(first_word);
            let (id, arguments) = named.map_or((None, rest), |(id, rest)| (Some(id), rest));
            Beat::Call { id: id.map(str::to_owned), tool: tool.into(), arguments: arguments.into() }
        }
        ("count", counts) => {
            let numbers: Vec<u64> =
                counts.split(' ').filter_map(|word| word.parse().ok()).collect();
            let [input, output, cached] = numbers[..] else { panic!("expected 3 numbers: {line}") };
            Beat::Usage(Usage { input, output, cached, written: 0 })
        }
        ("run", "out of tokens") => Beat::RunOutOfTokens,
        ("finish", reason) => Beat::Finish(reason.to_owned()),
        ("nothing", "") => Beat::Nothing,
        ("reject", "the key") => Beat::Trouble(Trouble::BadKey),
        ("limit", "the rate") => Beat::Trouble(Trouble::RateLimit),
        ("run", "out of credit") => Beat::Trouble(Trouble::NoCredit),
        ("hang", "up") => Beat::HangUp,
        ("reset", "") => Beat::Reset,
        ("stall", "") => Beat::Stall,
        ("keep", "alive") => Beat::KeepAlive,
        ("wait", rest) if rest.starts_with("for ") => Beat::WaitFor(first_word(rest).1.to_owned()),
        ("gather", count) => Beat::Gather(count.parse().expect("a number")),
        ("status", rest) => {
            let mut parts = rest.split(" | ");
            let (code, message) = first_word(parts.next().unwrap());
            let headers = parts.map(str::to_owned).collect();
            Beat::Status { code: code.parse().expect("a status"), headers, message: message.into() }
        }
        _ => panic!("not a line of a model script: {line}"),
    }
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(' ').unwrap_or((text, ""))
}
