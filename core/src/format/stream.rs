//! A file's content from start to end, inflated if it is compressed.

use alloc::boxed::Box;
use core::ops::{Deref, Range};

use super::{
    Io,
    compression::{self, Advance, Decompressor},
    impostors::refuse_impostor,
    inflation::{MOST_INFLATION, RatioWatch, refuse_bomb, refuse_past_limit},
    mailbox::Mailbox,
};
use crate::{Error, ErrorKind, Result, ensure, tensor::Buffer};

/// Reads start small, since a header may be all that is wanted, and double while they follow each other.
const LEAST_READ: u64 = 4 << 10;
const MOST_READ: u64 = 1 << 20;
/// Inflating this much takes a few milliseconds.
const PAUSE_BYTES: usize = 1 << 20;
const MOST_SKIPPED_AT_ONCE: u64 = 64 << 10;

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
    pub ratio: RatioWatch,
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
        let len = bytes.len() as u64;
        Self { block: Block::Borrowed(bytes), packed: len, ..Self::new(None, len..len) }.sniffed().await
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
        Self { decompressor: deflated.then(compression::deflate), ..Self::new(Some((mailbox, file, size)), unread) }
    }

    fn new(file: Option<(&'a Mailbox, usize, u64)>, unread: Range<u64>) -> Self {
        Self {
            file,
            is_shard: false,
            is_always_judged: false,
            packed: unread.end - unread.start,
            stated_end: 0,
            ratio: RatioWatch::new(),
            unread,
            block: Block::Borrowed(&[]),
            used: 0,
            next_read: LEAST_READ,
            decompressor: None,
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
        if !self.is_shard {
            refuse_past_limit(self.position)?;
        }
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
        self.ratio.add(read as u64, written as u64);
        if self.is_always_judged || !self.is_shard {
            self.ratio.judge(self.position < self.stated_end)?;
        }
        Ok(Some(written))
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
                let end = self.ratio.left_of_suspect().map_or(end, |left| end.saturating_add(left + 2 * PAUSE_BYTES));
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
