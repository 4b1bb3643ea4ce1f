//! What a reader, which does no I/O, asks of its host.

use core::ops::Range;

use crate::tensor::Buffer;

/// What a reader waits for.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Want {
    /// [`Answer::Size`]. Unless it `will_scan` the file, it will want only some parts, and nothing should be read ahead.
    Size { file: usize, will_scan: bool },
    /// [`Answer::Bytes`], all of them. `size` is the file's.
    Bytes { file: usize, range: Range<u64>, size: u64 },
    /// Nothing: it has computed for a while, and the host may have other things to do.
    Pause,
}

/// What the host brings.
#[allow(missing_docs)]
pub enum Answer {
    Size(u64),
    Bytes(Buffer),
}
