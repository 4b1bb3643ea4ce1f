//! The members of a tar archive: ustar, PAX and GNU.

use alloc::{format, string::String, vec::Vec};
use core::ops::Range;

use super::{impostors::glimpse, stream::Stream};
use crate::{Result, ensure, error, simd};

const BLOCK: u64 = 512;
/// Most writers fill an archive up to a multiple of this, and none by more than a megabyte.
const RECORD: u64 = 20 * BLOCK;
const MOST_ZEROS: u64 = (1 << 20) + 2 * BLOCK;
const MAX_EXTENSION_BYTES: u64 = 1 << 20;

pub(super) struct Member {
    pub path: String,
    pub content: Content,
}

pub(super) enum Content {
    Bytes(Range<u64>),
    /// Those of the earlier member with this path.
    SameAs(String),
    /// What it is, where that cannot be read.
    Other(&'static str),
}

/// Goes through an archive's headers.
pub(super) struct Members<'a> {
    pub stream: Stream<'a>,
    /// Unknown if it is compressed.
    size: Option<u64>,
    /// Where the next header starts.
    next: u64,
    /// The bytes of the blocks of zeros that came last.
    zeros: u64,
}

/// What is not UTF-8 is taken as Latin-1, so that different names stay different.
fn text(field: &[u8]) -> String {
    let bytes = field.split(|&byte| byte == 0).next().unwrap_or(field);
    str::from_utf8(bytes).map_or_else(|_| bytes.iter().map(|&byte| char::from(byte)).collect(), Into::into)
}

/// Octal, or GNU's base 256 for what does not fit.
fn number(field: &[u8]) -> Option<u64> {
    match field {
        [0x80, bytes @ ..] => {
            bytes.iter().try_fold(0u64, |number, &byte| Some(number.checked_mul(256)? | u64::from(byte)))
        }
        _ => text(field).trim().bytes().try_fold(0u64, |number, digit| {
            Some(number.checked_mul(8)? | u64::from(digit.checked_sub(b'0').filter(|&digit| digit < 8)?))
        }),
    }
}

fn is_sound(header: &[u8]) -> bool {
    let sum = |bytes: &[u8], shift: u32| {
        simd::widest(
            #[inline(always)]
            || bytes.iter().map(|&byte| u32::from(byte) >> shift).sum::<u32>(),
        )
    };
    let total = |shift| u64::from(sum(&header[..148], shift) + sum(&header[156..], shift));
    let (stated, unsigned) = (number(&header[148..156]), 8 * u64::from(b' ') + total(0));
    // Some old writers summed signed bytes.
    stated.is_some_and(|stated| stated == unsigned || Some(stated) == unsigned.checked_sub(256 * total(7)))
}

/// The keys and values of a PAX header, each written as "length key=value\n".
fn records(mut data: &[u8]) -> Option<Vec<(&[u8], &[u8])>> {
    let mut records = Vec::new();
    while !data.is_empty() {
        let space = data.iter().position(|&byte| byte == b' ')?;
        let (record, rest) = data.split_at_checked(str::from_utf8(&data[..space]).ok()?.parse().ok()?)?;
        let record = record.get(space + 1..)?.strip_suffix(b"\n")?;
        let equals = record.iter().position(|&byte| byte == b'=')?;
        records.push((&record[..equals], &record[equals + 1..]));
        data = rest;
    }
    Some(records)
}

impl<'a> Members<'a> {
    /// It begins at `offset`, which is 0 or what [`offset`](Self::offset) has once given.
    pub fn new(stream: Stream<'a>, offset: u64) -> Self {
        Self { size: stream.rest_in_file().map(|rest| rest.end), stream, next: offset, zeros: 0 }
    }

    /// Where the headers of the next member start.
    pub fn offset(&self) -> u64 {
        self.next
    }

    /// Whether the archive ends where a record does, and with the one that the block at `at` lies in.
    async fn ends_with_record(&mut self, at: u64) -> Result<bool> {
        let Some(rest) = at.next_multiple_of(RECORD).checked_sub(self.stream.position()) else { return Ok(false) };
        Ok(self.stream.skip(rest).await? && self.stream.has_ended().await?)
    }

    /// The next member that is no folder. The stream then stands at its first byte.
    pub async fn next(&mut self) -> Result<Option<Member>> {
        let (mut path, mut link, mut stated_size, mut is_sparse) = (None, None, None, false);
        loop {
            let (at, mut header) = (self.next, [0; BLOCK as usize]);
            self.stream.skip(at - self.stream.position()).await?;
            let count = self.stream.fill(&mut header).await?;
            let (zeros, is_blank) = (self.zeros, header == [0; BLOCK as usize]);
            let hole = || {
                error!(
                    Format,
                    "the archive has only zeros from byte {}, as one does that was not downloaded in full",
                    at - zeros
                )
            };
            self.next += count as u64;
            if is_blank && (zeros > 0 || count == header.len()) {
                self.zeros += count as u64;
                match count {
                    0 if self.zeros == self.next && self.zeros > RECORD => return Err(hole()),
                    0 => return Ok(None),
                    _ if self.zeros > MOST_ZEROS => return Err(hole()),
                    _ => continue,
                }
            }
            if core::mem::take(&mut self.zeros) > 0 {
                // After an end, another archive may follow, and the rest of the last record may hold anything.
                let has_ended = (2 * BLOCK..2 * BLOCK + RECORD).contains(&zeros) && at > zeros;
                match is_sound(&header) {
                    true if has_ended && (zeros == 2 * BLOCK || at.is_multiple_of(RECORD)) => {}
                    false if has_ended && self.ends_with_record(at).await? => return Ok(None),
                    _ => return Err(hole()),
                }
            }
            ensure!(
                at > 0 || is_sound(&header),
                Format,
                "this is not a tar archive: it starts with {}",
                glimpse(&header[..count])
            );
            ensure!(
                count == header.len(),
                Format,
                "the archive is cut short: it has no end, after {} bytes",
                self.stream.position()
            );
            let damaged = || error!(Format, "the header at byte {at} is damaged");
            let (kind, own_size) =
                (header[156], number(&header[124..136]).filter(|_| is_sound(&header)).ok_or_else(damaged)?);
            let size = match kind {
                b'1'..=b'6' => 0,
                b'x' | b'g' | b'L' | b'K' => own_size,
                _ => stated_size.unwrap_or(own_size),
            };
            let bytes = self.next..self.next.saturating_add(size);
            ensure!(
                bytes.end <= self.size.unwrap_or(u64::MAX - BLOCK),
                Format,
                "the archive is cut short within \"{}\"",
                path.unwrap_or_else(|| text(&header[..100]))
            );
            self.next = bytes.end.next_multiple_of(BLOCK);
            if matches!(kind, b'x' | b'L' | b'K') {
                ensure!(size <= MAX_EXTENSION_BYTES, Format, "the header at byte {at} is over the limit of 1 MiB");
                let data = self.stream.take(size).await?;
                let long_name = || alloc::vec![(if kind == b'L' { &b"path"[..] } else { b"linkpath" }, &*data)];
                for (key, value) in if kind == b'x' { records(&data).ok_or_else(damaged)? } else { long_name() } {
                    match key {
                        b"path" | b"GNU.sparse.name" => path = Some(text(value)),
                        b"linkpath" => link = Some(text(value)),
                        b"size" => stated_size = Some(text(value).parse().map_err(|_| damaged())?),
                        _ => is_sparse |= key.starts_with(b"GNU.sparse."),
                    }
                }
                continue;
            }
            // Only POSIX's format has a prefix. GNU's keeps times in that place.
            let prefix = if header[257..263] == *b"ustar\0" { text(&header[345..500]) } else { String::new() };
            let slash = if prefix.is_empty() { "" } else { "/" };
            let path = path.take().unwrap_or_else(|| format!("{prefix}{slash}{}", text(&header[..100])));
            let content = match kind {
                _ if is_sparse || kind == b'S' => Content::Other("a sparse file"),
                b'0' | b'7' | 0 if !path.ends_with('/') => Content::Bytes(bytes),
                b'1' => Content::SameAs(link.unwrap_or_else(|| text(&header[157..257]))),
                b'2' => Content::Other("a symbolic link: pack with --dereference"),
                _ => {
                    (link, stated_size) = (None, None);
                    continue;
                }
            };
            return Ok(Some(Member { path, content }));
        }
    }
}
