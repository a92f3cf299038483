//! Call ids as a server takes them. A call and its result always get the same one.

use sha2::{Digest, Sha256};

use crate::content::identifier;

const ALPHABET: &[u8] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
/// The least that any API allows.
const MAX_ID_BYTES: usize = 40;
const MISTRAL_ID_BYTES: usize = 9;

/// For an id that another model made.
pub(crate) fn portable(id: &str) -> String {
    let spelled = identifier(id);
    if spelled.len() <= MAX_ID_BYTES { spelled } else { format!("call_{}", digest(&[id], 24)) }
}

pub(crate) fn for_mistral(id: &str) -> String {
    let fits = id.len() == MISTRAL_ID_BYTES && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if fits { id.into() } else { digest(&[id], MISTRAL_ID_BYTES) }
}

/// Up to 32 letters and digits that stand for the texts.
pub(crate) fn digest(texts: &[&str], length: usize) -> String {
    let mut hash = Sha256::new();
    texts.iter().for_each(|text| hash.update(text.as_bytes()));
    let letter = |byte: &u8| char::from(ALPHABET[usize::from(*byte) % ALPHABET.len()]);
    hash.finalize().iter().take(length).map(letter).collect()
}
