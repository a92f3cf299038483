//! What a power cut leaves in files that were not yet synced.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use coddy_config::atomic::{self, Durability};

use crate::error::At;
use crate::{Cursor, Event, StoreError};

/// Where the first damaged line after `from` starts, if that is in a transcript's last turn or
/// after the end of the one before. All that is earlier was synced.
pub(crate) fn in_last_turn(source: impl Read + Seek, from: Cursor) -> io::Result<Option<Cursor>> {
    let mut reader = BufReader::new(source);
    reader.seek(SeekFrom::Start(from))?;
    let (mut line, mut start) = (Vec::new(), from);
    loop {
        line.clear();
        if reader.read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        let is_whole = line.trim_ascii().is_empty() || parse(&line).is_some();
        // A line that only lacks its end may still be being written.
        if !is_whole && (line.ends_with(b"\n") || line.contains(&0)) {
            break;
        }
        start += line.len() as u64;
    }
    reader.rewind()?;
    let (mut at, mut may_start) = (0, false);
    for line in reader.split(b'\n') {
        let line = line?;
        match parse(&line) {
            Some(Event::TurnStarted { .. }) if at > start && !may_start => return Ok(None),
            Some(Event::TurnStarted { .. }) => may_start = false,
            Some(Event::TurnEnded { .. }) => may_start = at < start,
            _ => {}
        }
        at += line.len() as u64 + 1;
    }
    Ok(Some(start))
}

fn parse(line: &[u8]) -> Option<Event> {
    serde_json::from_slice(line).ok()
}

/// Whether a small file is empty or holds what no text does, which a person's slip never causes.
pub(crate) fn is_wiped(path: &Path) -> bool {
    fs::read(path).is_ok_and(|it| it.is_empty() || it.contains(&0) || str::from_utf8(&it).is_err())
}

/// Copies a file to the first free name of the form `NAME.damaged-N`.
pub(crate) fn keep_original(path: &Path) -> Result<PathBuf, StoreError> {
    let mut names = (1..u32::MAX).map(|n| path.with_added_extension(format!("damaged-{n}")));
    let copy = names.find(|name| !name.exists()).unwrap_or_default();
    let content = fs::read(path).at("read", path)?;
    atomic::replace(&copy, &content, Durability::Synced).at("write", &copy)?;
    Ok(copy)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Stop, Transcript};

    #[test]
    fn zeros_count_only_after_the_last_sync() {
        let at = crate::now();
        let ended = Event::TurnEnded { at, stop: Stop::EndTurn };
        let turn = [Event::TurnStarted { at }, Event::Text("a".into()), ended];
        let events = [&turn[..], &[Event::Notice("between".into())], &turn[..]].concat();
        let whole = Transcript::render(&events).unwrap();
        let end_of = |count| Transcript::render(&events[..count]).unwrap().len();
        for hole in 0..whole.len() {
            let mut content = whole.clone();
            content[hole] = 0;
            let line = (0..events.len()).map(end_of).rfind(|start| *start <= hole);
            let expected = line.filter(|_| hole >= end_of(3)).map(|start| start as u64);
            assert_eq!(in_last_turn(io::Cursor::new(content), 0).unwrap(), expected, "{hole}");
        }
    }
}
