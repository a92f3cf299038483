//! The files that `@` offers.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use coddy_tools::fuzzy;
use parking_lot::Mutex;

use super::on_files;
use crate::{Engine, Result};

const MAX_OFFERED: usize = 20;
/// The letters of one name share a walk, and a new file is offered soon.
const FRESH_FOR: Duration = Duration::from_secs(3);

/// The latest folder that one client has asked about.
#[derive(Clone, Default)]
pub struct FileFinder(Arc<Mutex<Option<Listing>>>);

struct Listing {
    folder: PathBuf,
    names: Vec<String>,
    made_at: Instant,
}

impl FileFinder {
    pub fn find(
        &self,
        engine: &Engine,
        folder: PathBuf,
        query: String,
    ) -> impl Future<Output = Result<Vec<String>>> + use<> {
        let latest = self.0.clone();
        on_files(engine, move |_| {
            let mut latest = latest.lock();
            latest.take_if(|it| it.folder != folder || it.made_at.elapsed() > FRESH_FOR);
            let listing = latest.get_or_insert_with(|| {
                let names = fuzzy::file_names(&folder);
                Listing { folder, names, made_at: Instant::now() }
            });
            Ok(fuzzy::best(&query, listing.names.iter(), MAX_OFFERED)
                .into_iter()
                .cloned()
                .collect())
        })
    }
}
