//! Where children land: in the user's checkout, or in the copy of their isolated parent.

use std::path::PathBuf;
use std::sync::Arc;

use coddy_config::Config;
use coddy_store::ReviewError;

use super::blocking;
use super::children::Child;
use super::plan::Plan;
use super::unsaved::Unsaved;
use crate::Workspace;
use crate::copy::Source;

pub struct Destination {
    /// The top of the checkout or the copy.
    pub(super) root: PathBuf,
    /// The parent's folder in it.
    pub(super) workspace: Arc<Workspace>,
    pub(super) config: Arc<Config>,
    pub(super) is_copy: bool,
    /// For the copy in which a check runs.
    pub(super) source: Source,
}

impl Destination {
    pub fn new(source: Source, workspace: Arc<Workspace>, config: Arc<Config>) -> Arc<Self> {
        let (root, is_copy) = (source.files.clone(), source.files != source.seen_at);
        Arc::new(Self { root, workspace, config, is_copy, source })
    }

    pub(super) async fn plan(
        &self,
        children: &[Arc<Child>],
        unsaved: &Unsaved,
    ) -> Result<Plan, ReviewError> {
        let (children, root, unsaved) = (children.to_vec(), self.root.clone(), unsaved.clone());
        blocking(move || Plan::of(&children, &root, &unsaved)).await
    }
}
