//! Output of any length, cut down to what has room, with the whole saved to a file.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_config::Secrets;
use coddy_config::atomic::create_private_dir;
use coddy_config::text::plain;

use super::digest::Digest;
use super::wrap::{Wrapper, saved_lines};
use super::{Keeps, Limits, Room, Scrubber};
use crate::Context;

const MAX_SAVED_MIB: usize = 64;
/// How far into a command's output failures are looked for.
const MAX_DIGESTED_BYTES: usize = 2 << 20;
/// Large pushes are taken in steps, so that memory does not follow their size.
const STEP_BYTES: usize = 64 * 1024;

pub struct Capture {
    limits: Limits,
    keeps: Keeps,
    secrets: Secrets,
    scrubber: Scrubber,
    spill_dir: Arc<Path>,
    /// All the text, up to the step that passed a limit or the bound of a digest.
    head: String,
    is_head_all: bool,
    /// The last bytes as they came. They are only looked at if they are still here at the end.
    tail: VecDeque<u8>,
    total_bytes: u64,
    line_ends: usize,
    has_open_line: bool,
    /// Begun when a limit is passed.
    saved: Option<io::Result<Saved>>,
}

struct Saved {
    file: File,
    path: PathBuf,
    room: usize,
    is_cut: bool,
    wrapper: Wrapper,
}

impl Capture {
    /// `max_lines` is a value of `tools.output_limits`.
    pub fn new(max_lines: usize, context: &Context) -> Self {
        Self::in_room(Room::for_text(max_lines, context), context)
    }

    pub fn in_room(room: Room, context: &Context) -> Self {
        Self::saving_to(context.spill_dir.clone(), room, &context.config.secrets)
    }

    pub(crate) fn saving_to(spill_dir: Arc<Path>, room: Room, secrets: &Secrets) -> Self {
        Self {
            limits: room.limits,
            keeps: room.keeps,
            scrubber: Scrubber::new(secrets.clone()),
            secrets: secrets.clone(),
            spill_dir,
            head: String::new(),
            is_head_all: true,
            tail: VecDeque::new(),
            total_bytes: 0,
            line_ends: 0,
            has_open_line: false,
            saved: None,
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.total_bytes += bytes.len() as u64;
        let last = &bytes[bytes.len().saturating_sub(self.limits.bytes)..];
        self.tail.drain(..(self.tail.len() + last.len()).saturating_sub(self.limits.bytes));
        self.tail.extend(last);
        for step in bytes.chunks(STEP_BYTES) {
            if matches!(self.saved, Some(Ok(Saved { is_cut: true, .. }) | Err(_))) {
                self.is_head_all = false;
                break;
            }
            let text = self.scrubber.push(step);
            self.keep(&text);
        }
    }

    /// Whether more has come than has room.
    pub fn is_cut(&self) -> bool {
        self.saved.is_some()
    }

    /// `text`, cut to what has room.
    pub fn cut(mut self, text: &str) -> String {
        self.push(text.as_bytes());
        self.finish()
    }

    pub fn finish(self) -> String {
        self.finish_with_whole().0
    }

    /// Also gives the output uncut, if it is still at hand.
    pub fn finish_with_whole(mut self) -> (String, Option<String>) {
        let rest = self.scrubber.finish();
        self.keep(&rest);
        let shown = match &self.saved {
            None => plain(&self.head, &self.secrets),
            // A secret of several lines may only show once their ends are made plain.
            Some(saved) => self.secrets.redact(&self.shortened(saved)).into_owned(),
        };
        (shown, self.is_head_all.then_some(self.head))
    }

    fn shortened(&self, saved: &io::Result<Saved>) -> String {
        let Limits { lines, bytes } = self.limits;
        if self.keeps == Keeps::Digest {
            let end = (!self.is_head_all).then(|| self.end());
            let digest = Digest { limits: self.limits, secrets: &self.secrets };
            return digest.of(&self.head, end.as_deref(), |before| self.note(saved, before));
        }
        let (before, tail) = if self.keeps == Keeps::Start {
            (first_lines(&self.head, lines, bytes), String::new())
        } else {
            let tail = plain(last_lines(&self.end(), lines.div_ceil(2), bytes / 2), &self.secrets);
            (first_lines(&self.head, lines / 2, bytes / 2), tail)
        };
        let head = plain(before, &self.secrets);
        let gap = if head.is_empty() || head.ends_with('\n') { "" } else { "\n" };
        format!("{head}{gap}[Output cut here. {}.]\n{tail}", self.note(saved, before))
    }

    fn end(&self) -> String {
        let bytes = Vec::from_iter(self.tail.iter().copied());
        let text = self.secrets.redact(&String::from_utf8_lossy(&bytes)).into_owned();
        if self.total_bytes == bytes.len() as u64 {
            return text;
        }
        // A tail that lost its start may open with the end of a secret, so that half is not shown.
        last_lines(&text, usize::MAX, text.len() / 2).to_owned()
    }

    /// Where the rest is. `before` is what has been shown ahead of the cut.
    fn note(&self, saved: &io::Result<Saved>, before: &str) -> String {
        let bytes = self.total_bytes;
        let Saved { path, is_cut, wrapper, .. } = match saved {
            Ok(saved) => saved,
            Err(error) => return format!("The {bytes} bytes could not be saved: {error}"),
        };
        let what = match (is_cut, wrapper.has_wrapped) {
            (true, _) => format!("The first {MAX_SAVED_MIB} MiB of {bytes} bytes are"),
            (false, true) => format!("All {bytes} bytes are, with long lines wrapped,"),
            (false, false) => format!("All {} lines are", self.lines()),
        };
        let offset = saved_lines(before) + 1;
        format!("{what} in {}; use grep, or read from offset={offset}", path.display())
    }

    fn lines(&self) -> usize {
        self.line_ends + usize::from(self.has_open_line)
    }

    fn keep(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        self.line_ends += memchr::memchr_iter(b'\n', text.as_bytes()).count();
        self.has_open_line = !text.ends_with('\n');
        self.saved = match self.saved.take() {
            Some(saved) => {
                self.is_head_all &=
                    self.keeps == Keeps::Digest && self.head.len() < MAX_DIGESTED_BYTES;
                if self.is_head_all {
                    self.head.push_str(text);
                }
                Some(saved.and_then(|saved| saved.append(text)))
            }
            None => {
                self.head.push_str(text);
                (self.lines() > self.limits.lines || self.head.len() > self.limits.bytes)
                    .then(|| Saved::create(&self.spill_dir)?.append(&self.head))
            }
        };
    }
}

impl Saved {
    fn create(folder: &Path) -> io::Result<Self> {
        create_private_dir(folder)?;
        let file = tempfile::Builder::new().prefix("output-").suffix(".txt").tempfile_in(folder)?;
        let (file, path) = file.keep()?;
        Ok(Self {
            file,
            path,
            room: MAX_SAVED_MIB << 20,
            is_cut: false,
            wrapper: Wrapper::default(),
        })
    }

    fn append(mut self, text: &str) -> io::Result<Self> {
        let text = self.wrapper.wrap(text);
        let end = if self.is_cut { 0 } else { text.floor_char_boundary(self.room) };
        self.file.write_all(&text.as_bytes()[..end])?;
        self.room -= end;
        self.is_cut |= end < text.len();
        Ok(self)
    }
}

fn first_lines(text: &str, lines: usize, bytes: usize) -> &str {
    let length = fitting(text.split_inclusive('\n').take(lines), bytes);
    &text[..text.floor_char_boundary(length)]
}

fn last_lines(text: &str, lines: usize, bytes: usize) -> &str {
    let length = fitting(text.split_inclusive('\n').rev().take(lines), bytes);
    &text[text.ceil_char_boundary(text.len() - length)..]
}

/// How many bytes of `lines` to show. A line is only split where dropping it would leave most of
/// the room unused.
fn fitting<'a>(lines: impl Iterator<Item = &'a str>, room: usize) -> usize {
    let mut used = 0;
    for line in lines {
        if used + line.len() > room {
            return if used < room / 2 { room } else { used };
        }
        used += line.len();
    }
    used
}
