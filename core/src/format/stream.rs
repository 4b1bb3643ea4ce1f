//! A file's content from start to end, inflated if it is compressed.

use alloc::{boxed::Box, format, string::String};
use core::ops::{Deref, Range};

use super::{
    Io,
    compression::{self, Advance, Decompressor},
    mailbox::Mailbox,
};
use crate::{Error, ErrorKind, Result, ensure, error, tensor::Buffer};

/// The most that compressed data may inflate to: 64 GiB.
pub const MAX_INFLATED_BYTES: u64 = 1 << 36;

/// Reads start small, since a header may be all that is wanted, and double while they follow each other.
const LEAST_READ: u64 = 4 << 10;
const MOST_READ: u64 = 1 << 20;
/// Inflating this much takes a few milliseconds.
const PAUSE_BYTES: usize = 1 << 20;
const MOST_SKIPPED_AT_ONCE: u64 = 64 << 10;
/// What deflate can make of one byte. A header that claims more gets no more memory for it.
pub(super) const MOST_INFLATION: usize = 1032;
/// A bomb inflates to a gigabyte or more, at more than this ratio. Real data that is so large never packs so well.
const BOMB: (u64, u64) = (1_000_000_000, 512);
/// What may inflate at that ratio where no header states a size.
const SPARSE_BYTES: u64 = 64 << 20;
/// The ratio is judged over so much at a time, since sound data may have shorter runs of one value.
const STRETCH_BYTES: u64 = 1 << 20;

/// How files begin that people have in place of their data.
const IMPOSTORS: [(&[&[u8]], &str); 5] = [
    (
        &[
            b"<!doctype",
            b"<!--",
            b"<html",
            b"<head",
            b"<body",
            b"<title",
            b"<meta",
            b"<script",
            b"<h1",
            b"<div",
            b"<p>",
            b"<?xml",
        ],
        "a web page, not the data: a server may have sent it in the file's place",
    ),
    (&[b"version https://git-lfs"], "a Git LFS pointer, not the data: run git lfs pull"),
    (&[b"BZh91AY"], "compressed with bzip2: unpack it, or use gzip or zstd"),
    (&[b"\xfd7zXZ\0"], "compressed with xz: unpack it, or use gzip or zstd"),
    (&[b"\xd0\xcf\x11\xe0\xa1\xb1"], "an old Excel spreadsheet or Office document: save it as CSV"),
];

/// Refuses a file that starts as something that is never data.
pub(super) fn refuse_impostor(start: &[u8]) -> Result<()> {
    let text = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start).trim_ascii_start();
    let begins = |magic: &&[u8]| text.get(..magic.len()).is_some_and(|text| text.eq_ignore_ascii_case(magic));
    match IMPOSTORS.iter().find(|(magics, _)| magics.iter().any(begins)) {
        // Raw tokens may start with a few such bytes by chance, but have zeros.
        Some(_) if text.starts_with(b"<") && text.iter().take(64).any(|&byte| byte == 0) => Ok(()),
        Some((_, what)) => Err(error!(Format, "this is {what}")),
        None => Ok(()),
    }
}

/// The start of a foreign file, fit for a message.
pub(super) fn glimpse(bytes: &[u8]) -> String {
    format!("\"{}\"", bytes[..bytes.len().min(24)].escape_ascii())
}

/// Refuses `packed` bytes that inflate to `inflated`, if that is too much.
pub(super) fn refuse_bomb(packed: u64, inflated: u64) -> Result<()> {
    ensure!(inflated <= MAX_INFLATED_BYTES, Format, "it inflates to more than the limit of 64 GiB");
    ensure!(
        inflated < BOMB.0 || inflated / BOMB.1 <= packed,
        Format,
        "its {packed} bytes would inflate to {inflated}, which is over the limit of 512 to 1: if it is sound, unpack it"
    );
    Ok(())
}

/// Compares the size and the checksum of a zip archive's member with those that are `stated` for it.
pub(super) fn check_member(found: (u64, u32), stated: (u64, u32)) -> Result<()> {
    ensure!(found.0 == stated.0, Format, "it has another size than the zip archive's directory says");
    ensure!(found.1 == stated.1, Format, "it is damaged: its checksum does not match");
    Ok(())
}

/// The part of a file that is in memory.
enum Block<'a> {
    Borrowed(&'a [u8]),
    Read(Buffer),
}

impl Deref for Block<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Read(bytes) => bytes,
        }
    }
}

pub(super) struct Stream<'a> {
    /// With the file's number and size.
    file: Option<(&'a Mailbox, usize, u64)>,
    /// It is a shard of a stream, so its reads are long, and its size and ratio have no limit: little of it is ever in memory.
    is_shard: bool,
    /// Its ratio is judged even so, since any run of bytes may be valid in its format.
    pub is_always_judged: bool,
    /// What is left in the file beyond `block`.
    unread: Range<u64>,
    block: Block<'a>,
    used: usize,
    next_read: u64,
    /// `None` if the file is plain.
    decompressor: Option<Box<dyn Decompressor>>,
    position: u64,
    /// Its bytes in the file.
    packed: u64,
    /// Where the content ends that a header has stated.
    stated_end: u64,
    /// How much more beyond that may inflate at a bomb's ratio.
    pub sparse_bytes: u64,
    /// The packed and the inflated bytes of the stretch whose ratio is judged next.
    stretch: (u64, u64),
    /// For a member of a zip archive: the checksum of all that it has given, and the size and checksum that it must end with.
    checksum: Option<(crc32fast::Hasher, (u64, u32))>,
}

impl<'a> Stream<'a> {
    /// A whole file, plain or compressed.
    pub async fn open(io: &'a Io, file: usize, size: u64) -> Result<Self> {
        let stream = Self::part(io, file, size, 0..size, false).sniffed().await?;
        if stream.decompressor.is_some() {
            io.record_gzipped(file);
        }
        Ok(stream)
    }

    /// As [`open`](Self::open), for a file that is in memory.
    pub async fn over(bytes: &'a [u8]) -> Result<Self> {
        let (unread, block) = (bytes.len() as u64..bytes.len() as u64, Block::Borrowed(bytes));
        let packed = unread.end;
        Self {
            file: None,
            is_shard: false,
            is_always_judged: false,
            unread,
            block,
            used: 0,
            next_read: 0,
            decompressor: None,
            position: 0,
            packed,
            stated_end: 0,
            sparse_bytes: SPARSE_BYTES,
            stretch: (0, 0),
            checksum: None,
        }
        .sniffed()
        .await
    }

    /// A shard of a stream. Unless it is wanted `from_its_start`, the first read is only for its header.
    pub async fn of_shard(mailbox: &'a Mailbox, file: usize, from_its_start: bool) -> Result<Self> {
        let size = mailbox.size(file, false).await?;
        let stream = Self { is_shard: from_its_start, ..Self::in_file(mailbox, file, size, 0..size, false) };
        Ok(Self { is_shard: true, ..stream.sniffed().await? })
    }

    /// A whole file of `size` bytes, all of which are wanted.
    #[cfg(any(feature = "folder", feature = "text", feature = "tokenizer"))]
    pub async fn of_whole(mailbox: &'a Mailbox, file: usize, size: u64) -> Result<Self> {
        Self::in_file(mailbox, file, size, 0..size, false).eager().sniffed().await
    }

    /// A member of an archive.
    pub fn part(io: &'a Io, file: usize, size: u64, unread: Range<u64>, deflated: bool) -> Self {
        Self::in_file(&io.mailbox, file, size, unread, deflated)
    }

    fn in_file(mailbox: &'a Mailbox, file: usize, size: u64, unread: Range<u64>, deflated: bool) -> Self {
        Self {
            file: Some((mailbox, file, size)),
            is_shard: false,
            is_always_judged: false,
            packed: unread.end - unread.start,
            stated_end: 0,
            sparse_bytes: SPARSE_BYTES,
            stretch: (0, 0),
            unread,
            block: Block::Borrowed(&[]),
            used: 0,
            next_read: LEAST_READ,
            decompressor: deflated.then(compression::deflate),
            position: 0,
            checksum: None,
        }
    }

    /// This stream, of which all is wanted, so that its reads need not start small.
    pub fn eager(self) -> Self {
        Self { next_read: MOST_READ, ..self }
    }

    /// This member, which fails at its end unless it has had so many `bytes` with this `checksum`.
    pub fn checked(self, bytes: u64, checksum: u32) -> Self {
        Self { checksum: Some((crc32fast::Hasher::new(), (bytes, checksum))), ..self }
    }

    async fn sniffed(mut self) -> Result<Self> {
        ensure!(self.refill().await?, Format, "the file is empty");
        refuse_impostor(&self.block)?;
        self.decompressor = compression::of_file(&self.block);
        Ok(self)
    }

    /// The bytes that it has given.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Where the rest lies in the file, unless it is compressed.
    pub fn rest_in_file(&self) -> Option<Range<u64>> {
        self.decompressor.is_none().then(|| self.unread.start - (self.block.len() - self.used) as u64..self.unread.end)
    }

    /// Says that a header has stated `len` more bytes, and refuses a bomb before any of it is inflated.
    pub fn expect(&mut self, len: u64) -> Result<()> {
        if self.rest_in_file().is_none() {
            refuse_bomb(self.packed, len)?;
            self.stated_end = self.position + len;
        }
        Ok(())
    }

    /// Whether there are unused bytes in `block` now.
    async fn refill(&mut self) -> Result<bool> {
        if let (Some((mailbox, file, size)), true) =
            (self.file, self.used == self.block.len() && !self.unread.is_empty())
        {
            let len = if self.is_shard { mailbox.read_bytes() } else { self.next_read };
            // The end of a shard is not worth a request of its own.
            let len = if self.is_shard && self.unread.end - self.unread.start < 2 * len { 2 * len } else { len };
            let range = self.unread.start..self.unread.end.min(self.unread.start + len);
            // The old block is freed before the wait for the new one.
            (self.block, self.used) = (Block::Borrowed(&[]), 0);
            self.block = Block::Read(mailbox.bytes(file, range.clone(), size).await?);
            (self.unread.start, self.next_read) = (range.end, MOST_READ.min(2 * self.next_read));
        }
        Ok(self.used < self.block.len())
    }

    /// Fills `target` as far as there is content, and says how far.
    pub async fn fill(&mut self, target: &mut [u8]) -> Result<usize> {
        let mut filled = 0;
        while filled < target.len() {
            self.refill().await?;
            let Some(count) = self.advance(&mut target[filled..])? else { break };
            filled += count;
            self.position += count as u64;
            if let (Some((mailbox, ..)), true) = (self.file, self.position % (PAUSE_BYTES as u64) < count as u64) {
                mailbox.pause().await;
            }
        }
        if let Some((checksum, stated)) = &mut self.checksum {
            checksum.update(&target[..filled]);
            if filled < target.len() || self.position >= stated.0 {
                check_member((self.position, checksum.clone().finalize()), *stated)?;
            }
        }
        Ok(filled)
    }

    /// Fills some of `target`, possibly none, and says how much. `None` at the end.
    fn advance(&mut self, target: &mut [u8]) -> Result<Option<usize>> {
        let input = &self.block[self.used..];
        let Some(decompressor) = &mut self.decompressor else {
            let count = input.len().min(target.len());
            target[..count].copy_from_slice(&input[..count]);
            self.used += count;
            return Ok((count > 0).then_some(count));
        };
        ensure!(
            self.is_shard || self.position <= MAX_INFLATED_BYTES,
            Format,
            "it inflates to more than the limit of 64 GiB"
        );
        let room = target.len().min(PAUSE_BYTES);
        let Advance { read, written } = decompressor.decompress(input, &mut target[..room])?;
        if read + written == 0 {
            let made = self.position;
            ensure!(
                decompressor.is_complete(),
                Format,
                "the file is cut short: its compressed data breaks off after {made} bytes"
            );
            return Ok(None);
        }
        self.used += read;
        self.judge_ratio(read as u64, written as u64).map(|()| Some(written))
    }

    /// `used` more bytes have inflated to `count`.
    fn judge_ratio(&mut self, used: u64, count: u64) -> Result<()> {
        self.stretch = (self.stretch.0 + used, self.stretch.1 + count);
        if self.stretch.1 >= STRETCH_BYTES && (self.is_always_judged || !self.is_shard) {
            let (used, count) = core::mem::take(&mut self.stretch);
            if self.position >= self.stated_end && count / BOMB.1 > used {
                let bomb = || {
                    error!(Format, "too much of it inflates at over the limit of 512 to 1: if it is sound, unpack it")
                };
                self.sparse_bytes = self.sparse_bytes.checked_sub(count).ok_or_else(bomb)?;
            }
        }
        Ok(())
    }

    /// The next `len` bytes, or all that are left. Memory grows with the content, not with `len`.
    pub async fn take(&mut self, len: u64) -> Result<Buffer> {
        let mut buffer = Buffer::default();
        self.append(&mut buffer, len).await.map(|()| buffer)
    }

    /// As [`take`](Self::take), onto the end of `buffer`.
    pub async fn append(&mut self, buffer: &mut Buffer, len: u64) -> Result<()> {
        let left = self.rest_in_file().map(|rest| rest.end - rest.start);
        let wanted = usize::try_from(len.min(left.unwrap_or(len))).unwrap_or(usize::MAX).saturating_add(buffer.len());
        let compressed =
            usize::try_from(self.unread.end - self.unread.start).unwrap_or(0).saturating_add(self.block.len());
        while buffer.len() < wanted {
            let start = buffer.len();
            let end = wanted.min(start.saturating_add(PAUSE_BYTES));
            if end > buffer.capacity() {
                let growth = if len == u64::MAX { 2 } else { MOST_INFLATION };
                // What looks like a bomb gets room at once for all that it may still give, so that it is not copied again.
                let is_suspect = self.sparse_bytes < SPARSE_BYTES - SPARSE_BYTES / 16;
                let end =
                    if is_suspect { end.saturating_add(self.sparse_bytes as usize + 2 * PAUSE_BYTES) } else { end };
                buffer.reserve(if left.is_some() {
                    wanted
                } else {
                    wanted.min(end.max(start.max(compressed).saturating_mul(growth)))
                })?;
            }
            buffer.resize(end)?;
            let count = self.fill(&mut buffer[start..]).await?;
            if start + count < end {
                buffer.resize(start + count)?;
                buffer.shrink();
                break;
            }
        }
        Ok(())
    }

    /// Passes over `len` bytes, and says whether there were so many. Those of a plain file are not read.
    pub async fn skip(&mut self, mut len: u64) -> Result<bool> {
        if self.decompressor.is_some() {
            let mut waste = alloc::vec![0; len.min(MOST_SKIPPED_AT_ONCE) as usize];
            while len > 0 {
                let count = self.fill(&mut waste[..len.min(MOST_SKIPPED_AT_ONCE) as usize]).await?;
                if count == 0 {
                    return Ok(false);
                }
                len -= count as u64;
            }
            return Ok(true);
        }
        let in_block = len.min((self.block.len() - self.used) as u64);
        let beyond = self.unread.start.saturating_add(len - in_block);
        self.used += in_block as usize;
        self.position += in_block + (beyond.min(self.unread.end) - self.unread.start);
        if len > in_block {
            (self.unread.start, self.next_read) = (beyond.min(self.unread.end), LEAST_READ);
        }
        Ok(beyond <= self.unread.end)
    }

    /// Says in `error`, if it is about the content, how far reading had come.
    pub fn locate(&self, error: Error) -> Error {
        let unpacked = if self.decompressor.is_some() { " of its unpacked content" } else { "" };
        match error.kind() {
            ErrorKind::Format => error.within(format_args!("at byte {}{unpacked}", self.position)),
            _ => error,
        }
    }

    /// Whether nothing is left. Only here is the last checksum of a gzip file sure to have been compared.
    pub async fn has_ended(&mut self) -> Result<bool> {
        Ok(self.fill(&mut [0]).await? == 0)
    }
}
