//! Receipts as clients see them.

use coddy_catalog::{Receipt, ReceiptKind};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "object", rename = "coddy.receipt_list")]
pub struct ReceiptList {
    pub items: Vec<ReceiptStatus>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ReceiptStatus {
    pub kind: ReceiptKind,
    #[serde(flatten)]
    pub receipt: Receipt,
    pub state: ReceiptState,
    pub stale: bool,
}

/// From the most alive to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReceiptState {
    Current,
    /// The workspace cannot be read, or the policy forbids it.
    Unchecked,
    Changed,
    NoDefinition,
    NoWorkspace,
}
