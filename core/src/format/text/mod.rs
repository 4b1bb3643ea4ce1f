//! Plain text and JSONL.

mod jsonl;
mod plain;
mod scanner;

use alloc::vec::Vec;

pub use jsonl::{FromJsonl, JsonType};
pub use plain::{FromText, TextUnit};

use super::{
    Io,
    rows::{MAX_HELD_BYTES, too_large},
};
use crate::Result;

/// The sizes of files that are to be held, unless they are too large for that as they are.
async fn sizes_to_hold(io: &Io) -> Result<Vec<u64>> {
    let (sizes, _) = io.sizes(None).await?;
    if sizes.iter().copied().fold(0, u64::saturating_add) > MAX_HELD_BYTES { Err(too_large()) } else { Ok(sizes) }
}
