//! What a foreground command prints, on its way to a surface that shows it as it comes.

use std::time::Duration;

use coddy_config::Secrets;
use coddy_config::text::{plain, tail};
use coddy_store::{Event, Printed};
use coddy_tools::Scrubber;
use coddy_tools::shell::{Exit, Process};

use crate::session::Feed;
use crate::session::tasks::command::follow;

const PACE: Duration = Duration::from_millis(50);
/// Of what comes in one beat, and of what a reader may fall behind by.
const KEPT_BYTES: usize = 32 << 10;

pub(crate) struct LiveOutput<'a> {
    feed: &'a Feed,
    secrets: &'a Secrets,
    scrubber: Scrubber,
    waiting: String,
    has_gap: bool,
    shown: Printed,
}

impl<'a> LiveOutput<'a> {
    pub fn new(feed: &'a Feed, call_id: &str, secrets: &'a Secrets) -> Self {
        let scrubber = Scrubber::new(secrets.clone());
        let shown = Printed { id: call_id.to_owned(), ..Printed::default() };
        Self { feed, secrets, scrubber, waiting: String::new(), has_gap: false, shown }
    }

    /// Feeds `output` until the command ends. Cancel-safe.
    pub async fn follow(
        &mut self,
        process: &mut Process,
        mut output: impl FnMut(&[u8]),
    ) -> Result<Exit, String> {
        loop {
            let followed = follow(process, |bytes| {
                output(bytes);
                self.push(bytes);
            });
            if let Ok(exit) = tokio::time::timeout(PACE, followed).await {
                self.waiting += &self.scrubber.finish();
                self.show(self.waiting.len());
                return exit;
            }
            // Whole lines only: colour can split a secret, which is found once that is stripped.
            self.show(self.waiting.rfind(['\n', '\r']).map_or(0, |end| end + 1));
        }
    }

    /// The end of all that was shown.
    pub fn into_printed(self) -> Printed {
        self.shown
    }

    fn push(&mut self, bytes: &[u8]) {
        self.waiting += &self.scrubber.push(bytes);
        self.has_gap |= keep_end(&mut self.waiting);
    }

    fn show(&mut self, length: usize) {
        if length == 0 {
            return;
        }
        let mut lines = &self.waiting[..length];
        let mut text = String::new();
        if std::mem::take(&mut self.has_gap) {
            lines = lines.split_once(['\n', '\r']).map_or("", |(_cut, whole)| whole);
            text += Printed::GAP;
        }
        text += &plain(lines, self.secrets);
        self.waiting.drain(..length);
        self.shown.total_bytes += text.len();
        keep_end(&mut self.shown.tail);
        self.shown.tail += &text;
        self.feed.show(Event::Printed(Box::new(self.shown.clone())));
    }
}

/// Tells whether anything was dropped.
fn keep_end(text: &mut String) -> bool {
    let dropped = text.len() - tail(text, None, KEPT_BYTES).len();
    text.drain(..dropped);
    dropped > 0
}
