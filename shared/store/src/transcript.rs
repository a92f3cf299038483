//! `transcript.jsonl`: an append-only log, one event a line.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use coddy_config::atomic;

use crate::error::{At, Result};
use crate::{Event, StoreError, damage};

const FORMAT: u32 = 1;
const HEADER: &[u8] = b"{\"format\":1}\n";
/// How much one call of `read` returns, give or take a line.
const BATCH_BYTES: u64 = 256 << 10;

/// A place in a transcript: the number of bytes before it. It numbers the session's events.
pub type Cursor = u64;

#[derive(Debug, PartialEq)]
pub struct Entry {
    pub event: Event,
    /// Where the next event starts.
    pub end: Cursor,
}

pub struct Transcript {
    path: PathBuf,
    file: File,
}

impl Transcript {
    pub(crate) fn open(path: PathBuf) -> Result<Self> {
        let mut file = atomic::open_private_log(&path).at("open", &path)?;
        if file.metadata().at("open", &path)?.len() == 0 {
            file.write_all(HEADER).at("write", &path)?;
        }
        Ok(Self { path, file })
    }

    /// The bytes of a transcript that holds `events`.
    pub(crate) fn render(events: &[Event]) -> io::Result<Vec<u8>> {
        let mut content = HEADER.to_vec();
        events.iter().try_for_each(|event| encode(event, &mut content))?;
        Ok(content)
    }

    pub(crate) fn has_events(path: &Path) -> Option<bool> {
        Some(path.metadata().ok()?.len() > HEADER.len() as u64)
    }

    /// Appends one line with one write, and says where it landed: another process may be
    /// appending too. A write that fails leaves nothing behind.
    pub fn append(&mut self, event: &Event) -> Result<Range<Cursor>> {
        let mut line = Vec::with_capacity(256);
        encode(event, &mut line).at("write", &self.path)?;
        if let Err(cause) = self.file.write_all(&line) {
            self.drop_torn_line()?;
            return Err(cause).at("write", &self.path);
        }
        let end = self.file.stream_position().at("write", &self.path)?;
        Ok(after_header(end.saturating_sub(line.len() as u64))..end)
    }

    /// Cuts the last turn off where it is damaged, if it is after `from`, and returns a copy of
    /// the file as it was. The caller holds the turn lock.
    pub fn drop_damage(&mut self, from: Cursor) -> Result<Option<PathBuf>> {
        let Some(start) = damage::in_last_turn(&self.file, from).at("read", &self.path)? else {
            return Ok(None);
        };
        let original = damage::keep_original(&self.path)?;
        let file = File::options().write(true).open(&self.path);
        file.and_then(|file| file.set_len(start)).at("repair", &self.path)?;
        if start == 0 {
            self.file.write_all(HEADER).at("repair", &self.path)?;
        }
        Ok(Some(original))
    }

    /// Removes a last line that a crash left unfinished, and returns the new end. The caller
    /// holds the turn lock, so that the line is not one that is still being written.
    pub fn drop_torn_line(&mut self) -> Result<Cursor> {
        let mut repair = || {
            let length = self.file.metadata()?.len();
            let end = end_of_last_line(&mut self.file, length)?;
            if end < length {
                File::options().write(true).open(&self.path)?.set_len(end)?;
            }
            Ok(after_header(end))
        };
        repair().at("repair", &self.path)
    }
}

/// The header counts as part of the first event, so a reader at 0 has missed nothing.
fn after_header(cursor: Cursor) -> Cursor {
    if cursor == HEADER.len() as u64 { 0 } else { cursor }
}

fn encode(event: &Event, out: &mut Vec<u8>) -> io::Result<()> {
    serde_json::to_writer(&mut *out, event)?;
    out.push(b'\n');
    Ok(())
}

fn end_of_last_line(file: &mut File, length: u64) -> io::Result<Cursor> {
    let mut block = [0; 4096];
    let mut end = length;
    while end > 0 {
        let start = end.saturating_sub(block.len() as u64);
        let block = &mut block[..(end - start) as usize];
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(block)?;
        if let Some(at) = block.iter().rposition(|&byte| byte == b'\n') {
            return Ok(start + at as u64 + 1);
        }
        end = start;
    }
    Ok(0)
}

/// The next batch of events after `from`; empty at the end. It stops at an unfinished last line
/// and at damage in the last turn. Any other line that is not an event is an error.
pub(crate) fn read(source: impl Read + Seek, from: Cursor, path: &Path) -> Result<Vec<Entry>> {
    let mut reader = BufReader::with_capacity(64 << 10, source);
    reader.seek(SeekFrom::Start(from)).at("read", path)?;
    let (mut entries, mut line, mut end) = (Vec::new(), Vec::new(), from);
    let is_blank_next = |ahead: &[u8]| ahead.first().is_some_and(u8::is_ascii_whitespace);
    while entries.is_empty()
        || end - from < BATCH_BYTES
        || reader.fill_buf().is_ok_and(is_blank_next)
    {
        line.clear();
        reader.read_until(b'\n', &mut line).at("read", path)?;
        if !line.ends_with(b"\n") {
            break;
        }
        let start = end;
        end += line.len() as u64;
        match serde_json::from_slice(&line) {
            Ok(Event::Format(found)) if found > FORMAT => {
                return Err(StoreError::TooNew { path: path.to_owned(), found });
            }
            Ok(event) => entries.push(Entry { event, end }),
            // It counts to the event before, so that a reader gets to the end of the file.
            Err(_) if line.trim_ascii().is_empty() => {
                entries.last_mut().into_iter().for_each(|last: &mut Entry| last.end = end)
            }
            Err(_) if damage::in_last_turn(&mut reader, start).at("read", path)?.is_some() => break,
            Err(error) => {
                reader.rewind().at("read", path)?;
                let line = reader.take(start).split(b'\n').map_while(Result::ok).count() + 1;
                let problem = coddy_config::text::clip(&error.to_string(), 120).into_owned();
                return Err(StoreError::Damaged { path: path.to_owned(), line, problem });
            }
        }
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn events(content: &[u8]) -> Result<Vec<Event>, String> {
        let entries = read(io::Cursor::new(content), 0, Path::new("t")).map_err(|e| e.to_string());
        Ok(entries?.into_iter().map(|entry| entry.event).collect())
    }

    #[test]
    fn a_file_cut_at_any_byte_keeps_its_whole_lines_and_takes_more() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("t");
        let written = [Event::Text("añb\n".into()), Event::Notice("c".into())];
        let content = Transcript::render(&written).unwrap();
        for cut in HEADER.len()..=content.len() {
            std::fs::write(&path, &content[..cut]).unwrap();
            let mut transcript = Transcript::open(path.clone()).unwrap();
            transcript.drop_torn_line().unwrap();
            let end = transcript.append(&Event::Text("more".into())).unwrap().end;
            assert_eq!(end, path.metadata().unwrap().len());

            let whole = content[..cut].iter().filter(|&&byte| byte == b'\n').count() - 1;
            let expected = [&[Event::Format(1)], &written[..whole], &[Event::Text("more".into())]];
            assert_eq!(events(&std::fs::read(&path).unwrap()), Ok(expected.concat()));
        }
    }

    #[test]
    fn other_damage_is_an_error_that_names_the_line() {
        let mut content = b"{\"format\":1}\r\n\r\n{\"text\":\n".to_vec();
        encode(&Event::TurnStarted { at: crate::now() }, &mut content).unwrap();
        let error = events(&content).unwrap_err();
        assert!(error.starts_with("t:3 is damaged"), "{error}");
        assert!(events(b"{\"format\":2}\n").unwrap_err().contains("newer coddy"));
    }

    #[test]
    fn one_reading_ends_with_the_event_that_fills_it() {
        let content = Transcript::render(&vec![Event::Text("x".repeat(128 << 10)); 3]).unwrap();
        assert_eq!(events(&content).unwrap().len(), 1 + 2);
    }
}
