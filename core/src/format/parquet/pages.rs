//! Fetches a column's pages one by one, so that a row group need not fit in memory.

use alloc::{sync::Arc, vec::Vec};
use core::ops::Range;

use bytes::{Buf, Bytes, buf::Reader};
use parquet::{
    basic::Compression,
    column::page::{Page, PageReader},
    errors::Result as ParquetResult,
    file::{
        metadata::ColumnChunkMetaData,
        reader::{ChunkReader, Length},
        serialized_reader::SerializedPageReader,
    },
};

use super::{codec, framing, unsound};
use crate::{Result, ensure, error::out_of_memory, format::mailbox::Mailbox, lock::SpinLock};

/// No page is so long as it is stored.
const MAX_STORED_PAGE_BYTES: usize = 1 << 30;

/// Reads the bytes of the chosen columns, and no others. Small chunks that follow each other come in one read.
pub(super) struct Fetcher<'a> {
    pub mailbox: &'a Mailbox,
    file: usize,
    size: u64,
    /// The stretches of the file that are wanted, in their order.
    stretches: Vec<Range<u64>>,
    /// The last read that went beyond its chunk, and where it starts.
    shared: (u64, Bytes),
}

impl<'a> Fetcher<'a> {
    pub fn new(mailbox: &'a Mailbox, (file, size): (usize, u64), mut chunks: Vec<Range<u64>>) -> Self {
        chunks.sort_unstable_by_key(|chunk| chunk.start);
        chunks.dedup_by(|next, stretch| {
            let follows = next.start <= stretch.end;
            stretch.end = if follows { stretch.end.max(next.end) } else { stretch.end };
            follows
        });
        Self { mailbox, file, size, stretches: chunks, shared: Default::default() }
    }

    /// The start of `unread`, which is the rest of a chunk: about `least` bytes, or the usual length of a read.
    async fn fetch(&mut self, unread: &Range<u64>, least: u64) -> Result<Bytes> {
        let len = self.mailbox.read_bytes().max(least);
        if !(self.shared.0..self.shared.0 + self.shared.1.len() as u64).contains(&unread.start) {
            let stretch = &self.stretches[self.stretches.partition_point(|stretch| stretch.start <= unread.start) - 1];
            let is_small = unread.end - unread.start < len / 2;
            let end = (unread.start + len).min(if is_small { stretch.end } else { unread.end });
            let bytes = Bytes::from_owner(self.mailbox.bytes(self.file, unread.start..end, self.size).await?);
            if !is_small {
                return Ok(bytes);
            }
            self.shared = (unread.start, bytes);
        }
        let (start, bytes) = &self.shared;
        Ok(bytes.slice((unread.start - start) as usize..(unread.end - start).min(bytes.len() as u64) as usize))
    }
}

/// Bytes that begin with a page, and how far the crate has read in them.
struct Fetched(Bytes, SpinLock<usize>);

impl Length for Fetched {
    fn len(&self) -> u64 {
        self.0.len() as u64
    }
}

impl ChunkReader for Fetched {
    type T = Reader<Bytes>;

    fn get_read(&self, start: u64) -> ParquetResult<Self::T> {
        Ok(self.0.slice(self.0.len().min(start as usize)..).reader())
    }

    fn get_bytes(&self, start: u64, length: usize) -> ParquetResult<Bytes> {
        *self.1.lock() = start as usize + length;
        self.0.get_bytes(start, length)
    }
}

/// The pages of one column chunk.
pub(super) struct Pages {
    chunk: ColumnChunkMetaData,
    unread: Range<u64>,
    /// What has been read, from the start of the next page.
    held: Bytes,
}

impl Pages {
    pub fn new(chunk: &ColumnChunkMetaData, unread: Range<u64>) -> Self {
        Self { chunk: chunk.clone(), unread, held: Bytes::new() }
    }

    /// The first page in what is held, as it is stored, and where it ends. The crate's own decompression of zstd is in C, so it
    /// is told that there is none.
    fn first_held(&self) -> (ParquetResult<Option<Page>>, usize) {
        let held = Arc::new(Fetched(self.held.clone(), SpinLock::new(0)));
        let chunk = ColumnChunkMetaData::builder(self.chunk.column_descr_ptr())
            .set_compression(Compression::UNCOMPRESSED)
            .set_total_compressed_size(self.held.len() as i64)
            .build();
        let page = chunk.and_then(|chunk| SerializedPageReader::new(held.clone(), &chunk, 0, None)?.get_next_page());
        let end = *held.1.lock();
        (page, end)
    }

    pub async fn next(&mut self, fetcher: &mut Fetcher<'_>) -> Result<Option<Page>> {
        loop {
            match self.first_held() {
                (Ok(Some(page)), end) => {
                    self.held.advance(end);
                    return self.decompressed(page).map(Some);
                }
                // Until all of a page is there, an error may only mean that.
                (page, end) if end > 0 || self.unread.is_empty() || self.held.len() > MAX_STORED_PAGE_BYTES => {
                    return page.map_err(unsound);
                }
                _ => {}
            }
            let more = fetcher.fetch(&self.unread, self.held.len() as u64).await?;
            self.unread.start += more.len() as u64;
            self.held = if self.held.is_empty() { more } else { joined(&self.held, &more)? };
        }
    }

    fn decompressed(&self, mut page: Page) -> Result<Page> {
        let (bytes, levels, is_compressed) = match &mut page {
            Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0, true),
            Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, is_compressed, .. } => {
                (buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize, core::mem::take(is_compressed))
            }
        };
        ensure!(levels <= bytes.len(), Format, "a page's levels are longer than the page");
        if is_compressed && self.chunk.compression() != Compression::UNCOMPRESSED {
            let mut content = bytes[..levels].to_vec();
            codec::decompress(self.chunk.compression(), &bytes[levels..], &mut content)?;
            *bytes = content.into();
        }
        framing::check(&mut page, self.chunk.column_descr())?;
        Ok(page)
    }
}

pub(super) fn joined(first: &[u8], second: &[u8]) -> Result<Bytes> {
    let (mut both, len) = (Vec::new(), first.len() + second.len());
    both.try_reserve_exact(len).map_err(|_| out_of_memory(len as u128))?;
    both.extend_from_slice(first);
    both.extend_from_slice(second);
    Ok(both.into())
}
