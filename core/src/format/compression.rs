//! The compressed forms that a file or an archive's member may have, behind one interface.

use alloc::boxed::Box;

use zlib_rs::{Inflate, InflateFlush, Status};

use super::zstd::{self, Zstd};
use crate::{Error, Result, error};

/// The signature of gzip, and the number of its method deflate (RFC 1952).
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b, 0x08];
/// The largest window of deflate, as a power of two.
const WINDOW_BITS: u8 = 15;
/// Added to the window's bits, this tells zlib to expect gzip's header and trailer.
const GZIP_WRAPPER: u8 = 16;

/// How far one call of [`Decompressor::decompress`] has come.
pub(super) struct Advance {
    pub read: usize,
    pub written: usize,
}

/// Decompresses a stream that arrives in parts of any size.
pub(super) trait Decompressor: Send + Sync {
    /// Takes some of `input`, and fills some of `output`, which is not empty. It does neither only if it needs more
    /// input than it was given, or if the stream is over.
    fn decompress(&mut self, input: &[u8], output: &mut [u8]) -> Result<Advance>;

    /// Whether the input so far is a whole stream, whose checksums have been compared.
    fn is_complete(&self) -> bool;
}

/// The decompressor for a file that begins with `start`, unless the file is plain.
pub(super) fn of_file(start: &[u8]) -> Option<Box<dyn Decompressor>> {
    if zstd::begins(start) {
        return Some(Box::new(Zstd::default()));
    }
    start.starts_with(GZIP_MAGIC).then(|| Box::new(Gzip { member: None }) as _)
}

/// For deflate with no header, as a zip archive has it.
pub(super) fn deflate() -> Box<dyn Decompressor> {
    Box::new(Deflate { inflate: Inflate::new(false, WINDOW_BITS), has_ended: false })
}

pub(super) fn damaged(how: &str) -> Error {
    error!(Format, "the compressed data is damaged ({how})")
}

struct Deflate {
    inflate: Inflate,
    has_ended: bool,
}

impl Decompressor for Deflate {
    fn decompress(&mut self, input: &[u8], output: &mut [u8]) -> Result<Advance> {
        let (read, written) = (self.inflate.total_in(), self.inflate.total_out());
        if !self.has_ended {
            let status = self.inflate.decompress(input, output, InflateFlush::NoFlush);
            let status = status.map_err(|cause| damaged(self.inflate.error_message().unwrap_or(cause.as_str())))?;
            self.has_ended = status == Status::StreamEnd;
        }
        Ok(Advance {
            read: (self.inflate.total_in() - read) as usize,
            written: (self.inflate.total_out() - written) as usize,
        })
    }

    fn is_complete(&self) -> bool {
        self.has_ended
    }
}

/// Any number of members, one after another.
struct Gzip {
    /// `None` between two members.
    member: Option<Deflate>,
}

impl Decompressor for Gzip {
    fn decompress(&mut self, input: &[u8], output: &mut [u8]) -> Result<Advance> {
        let member = match (&mut self.member, input) {
            (Some(member), _) => member,
            // Tape drives and some writers pad a file with zeros.
            (None, [] | [0, ..]) => {
                return Ok(Advance { read: input.iter().take_while(|&&byte| byte == 0).count(), written: 0 });
            }
            (None, _) if input.iter().zip(GZIP_MAGIC).any(|(byte, magic)| byte != magic) => {
                return Err(damaged("what follows a gzip member is not another"));
            }
            (none, _) => {
                none.insert(Deflate { inflate: Inflate::new(true, WINDOW_BITS + GZIP_WRAPPER), has_ended: false })
            }
        };
        let advance = member.decompress(input, output)?;
        self.member.take_if(|member| member.has_ended);
        Ok(advance)
    }

    fn is_complete(&self) -> bool {
        self.member.is_none()
    }
}
