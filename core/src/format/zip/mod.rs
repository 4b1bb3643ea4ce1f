//! Zip archives, as PKWARE's APPNOTE has them: stored or deflated, with zip64.

mod directory;
#[cfg(feature = "folder")]
mod unzip;

use alloc::{string::String, vec::Vec};
use core::ops::Range;

#[cfg(feature = "folder")]
pub(super) use unzip::Unzip;

use super::{Io, inflation::refuse_bomb, stream::Stream};
use crate::{Error, Result, ensure, tensor::Buffer};

const LOCAL_HEADER: &[u8] = b"PK\x03\x04";
/// Without the name and the extra field, whose lengths it states.
const LOCAL_HEADER_BYTES: u64 = 30;
const STORED: u16 = 0;
const DEFLATED: u16 = 8;

/// A file or a folder in an archive.
pub(super) struct Member {
    /// With `/` between folders, and after the name of one.
    pub path: String,
    is_encrypted: bool,
    method: u16,
    checksum: u32,
    bytes: u64,
    stored_bytes: u64,
    /// From its header to the next one's.
    room: Range<u64>,
}

impl Member {
    /// Names it in `error`.
    pub fn blame(&self, error: Error) -> Error {
        error.within(format_args!("\"{}\"", self.path))
    }

    fn check(&self) -> Result<()> {
        let Self { method, stored_bytes, .. } = *self;
        ensure!(!self.is_encrypted, Format, "it is encrypted: unpack the archive with its password");
        ensure!(
            [STORED, DEFLATED].contains(&method),
            Format,
            "it has zip method {method}, but only stored and deflated are read: unpack the archive"
        );
        let room = self.room.end.saturating_sub(self.room.start);
        ensure!(
            stored_bytes.saturating_add(LOCAL_HEADER_BYTES) <= room,
            Format,
            "the zip archive's members overlap, or it is damaged"
        );
        refuse_bomb(stored_bytes, if method == STORED { 0 } else { self.bytes })
    }
}

/// The little-endian number of `len` bytes at `at`.
fn number(bytes: &[u8], at: usize, len: usize) -> Result<u64> {
    let bytes = bytes.get(at..at + len).ok_or_else(directory::damaged)?;
    Ok(bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
}

/// Where a member's data lies in the `room` bytes that begin with its `header`.
fn data_range(header: &[u8], stored_bytes: u64, room: u64) -> Result<Range<u64>> {
    ensure!(header.starts_with(LOCAL_HEADER), Format, "it is not where the zip archive's directory says");
    let start = LOCAL_HEADER_BYTES + number(header, 26, 2)? + number(header, 28, 2)?;
    ensure!(start + stored_bytes <= room, Format, "the zip archive's members overlap, or it is damaged");
    Ok(start..start + stored_bytes)
}

/// One of a reader's files, whose directory has been read.
pub(super) struct Archive {
    pub file: usize,
    pub size: u64,
    pub members: Vec<Member>,
}

impl Archive {
    /// `foreign` gives the error for a file that is no archive, from its first bytes.
    pub async fn open(io: &Io, file: usize, size: u64, foreign: fn(&[u8]) -> Error) -> Result<Self> {
        let archive = Self { file, size, members: Vec::new() };
        Ok(Self { members: directory::members(io, &archive, foreign).await?, ..archive })
    }

    async fn bytes(&self, io: &Io, start: u64, len: u64) -> Result<Buffer> {
        let end = start.checked_add(len).filter(|&end| end <= self.size).ok_or_else(directory::damaged)?;
        Stream::part(io, self.file, self.size, start..end, false).eager().take(len).await
    }

    /// Refuses to go on with the `chosen` members if one cannot be read, or if together they are a bomb.
    pub fn check<'a>(&self, chosen: impl Iterator<Item = &'a Member>) -> Result<()> {
        let mut inflated = 0u64;
        for member in chosen {
            member.check().map_err(|error| member.blame(error))?;
            inflated = inflated.saturating_add(if member.method == STORED { 0 } else { member.bytes });
        }
        // Photographs hardly deflate, so an archive of them may hold more than the limit, as long as it is as large itself.
        refuse_bomb(self.size, if inflated / 2 > self.size { inflated } else { 0 })
    }

    /// The content of a member that has passed [`check`](Self::check). Its checksum is compared when its end is read.
    pub async fn stream<'a>(&self, io: &'a Io, member: &Member) -> Result<Stream<'a>> {
        let Range { start, end } = member.room;
        let data = data_range(&self.bytes(io, start, LOCAL_HEADER_BYTES).await?, member.stored_bytes, end - start)?;
        let stream =
            Stream::part(io, self.file, self.size, start + data.start..start + data.end, member.method == DEFLATED);
        Ok(stream.checked(member.bytes, member.checksum))
    }

    /// The member whose path is `path`, or the only one whose path ends so.
    #[cfg(feature = "csv")]
    pub fn find(&self, path: &str) -> Result<&Member> {
        let ends_so = |member: &&Member| member.path.strip_suffix(path).is_some_and(|above| above.ends_with('/'));
        let found: Vec<_> =
            self.members.iter().filter(ends_so).filter(|member| !super::names::is_litter(&member.path)).collect();
        match (self.members.iter().find(|member| member.path == path), &found[..]) {
            (Some(member), _) | (None, &[member]) => Ok(member),
            (None, []) => Err(crate::error!(InvalidOption, "the archive has no member \"{path}\"")),
            (None, [a, b, ..]) => Err(crate::error!(
                InvalidOption,
                "the archive has both \"{}\" and \"{}\": name one in full",
                a.path,
                b.path
            )),
        }
    }
}
