//! What a gzip member has around its blocks (RFC 1952).

use super::{damaged, input::Input};
use crate::Result;

/// The signature, and the number of the method deflate.
pub(in crate::format) const MAGIC: &[u8] = &[0x1f, 0x8b, 0x08];
const HEADER_CHECKSUM: u8 = 2;
const EXTRA: u8 = 4;
const NAME: u8 = 8;
const COMMENT: u8 = 16;
const RESERVED: u8 = 0xe0;

/// The optional fields of a header that have yet to be passed over.
#[derive(Clone, Copy)]
pub(super) struct Header {
    flags: u8,
    extra_bytes: usize,
}

impl Header {
    /// Reads the part that every header has.
    pub fn begin(input: &mut Input) -> Result<Self> {
        if input.rest().iter().zip(MAGIC).any(|(byte, magic)| byte != magic) {
            return Err(damaged("what follows a gzip member is not another"));
        }
        let flags = input.take(10)[3];
        if flags & RESERVED != 0 {
            return Err(damaged("its header has unknown flags"));
        }
        Ok(Self { flags, extra_bytes: if flags & EXTRA == 0 { 0 } else { input.number(16) as usize } })
    }

    /// Passes over what is at hand of one field. `None` once the blocks come next.
    pub fn pass(mut self, input: &mut Input) -> Option<Self> {
        let at_hand = input.rest().len().max(1);
        if self.extra_bytes > 0 {
            self.extra_bytes -= input.take(self.extra_bytes.min(at_hand)).len();
        } else if let Some(text) = [NAME, COMMENT].into_iter().find(|text| self.flags & text != 0) {
            let end = input.rest().iter().position(|&byte| byte == 0);
            input.take(end.map_or(at_hand, |end| end + 1));
            self.flags ^= end.map_or(0, |_| text);
        } else {
            input.take(if self.flags & HEADER_CHECKSUM == 0 { 0 } else { 2 });
            return None;
        }
        Some(self)
    }
}

/// What a member's trailer must state of its content.
#[derive(Default, PartialEq)]
pub(super) struct Trailer {
    pub checksum: u32,
    /// Modulo 2³².
    pub size: u32,
}

impl Trailer {
    pub fn read(input: &mut Input) -> Self {
        input.align();
        Self { checksum: input.number(32), size: input.number(32) }
    }
}
