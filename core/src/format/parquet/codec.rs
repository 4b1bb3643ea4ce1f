//! Decompresses a page. Its header's claim of a size is not trusted, so memory grows only with what comes out.

use alloc::{format, vec::Vec};

use lz4_flex::block::{DecompressError, decompress_into};
use parquet::basic::Compression;

use crate::{
    Result, error,
    error::out_of_memory,
    format::compression::{self, Advance, damaged},
};

/// The most that a page may decompress to: 1 GiB.
const MAX_PAGE_BYTES: usize = 1 << 30;
/// A page is a bomb if it gives more than so much, at more than this ratio.
const BOMB: (usize, usize) = (64 << 20, 512);

fn grow(page: &mut Vec<u8>, len: usize) -> Result<()> {
    page.try_reserve_exact(len.saturating_sub(page.len())).map_err(|_| out_of_memory(len as u128))?;
    page.resize(len, 0);
    Ok(())
}

fn bomb() -> crate::Error {
    error!(Format, "a page decompresses to over the limit of 1 GiB, or to over 64 MiB at more than 512 to 1")
}

/// Appends to `page` what `packed` holds.
pub(super) fn decompress(codec: Compression, packed: &[u8], page: &mut Vec<u8>) -> Result<()> {
    let (start, most) = (page.len(), packed.len().saturating_mul(BOMB.1).clamp(BOMB.0, MAX_PAGE_BYTES));
    match codec {
        _ if packed.is_empty() => Ok(()),
        Compression::SNAPPY => {
            let unsound = |cause| damaged(&format!("{cause}"));
            let len = snap::raw::decompress_len(packed).map_err(unsound)?;
            grow(page, start + Some(len).filter(|&len| len <= most).ok_or_else(bomb)?)?;
            snap::raw::Decoder::new().decompress(packed, &mut page[start..]).map(drop).map_err(unsound)
        }
        Compression::LZ4 if hadoop_lz4(packed, page, most).is_some() => Ok(()),
        // Some writers have given this name to plain blocks too.
        Compression::LZ4 | Compression::LZ4_RAW => {
            page.truncate(start);
            lz4(packed, page, most)
        }
        Compression::GZIP(_) | Compression::ZSTD(_) => streamed(packed, page, most),
        other => Err(error!(Format, "it is compressed with {other:?}, which is not read: save it with zstd or snappy")),
    }
}

fn lz4(packed: &[u8], page: &mut Vec<u8>, most: usize) -> Result<()> {
    let (start, mut room) = (page.len(), packed.len());
    while room < most {
        room = room.saturating_mul(4).min(most);
        grow(page, start + room)?;
        match decompress_into(packed, &mut page[start..]) {
            Ok(len) => {
                page.truncate(start + len);
                return Ok(());
            }
            Err(DecompressError::OutputTooSmall { .. }) => {}
            Err(cause) => return Err(damaged(&format!("{cause}"))),
        }
    }
    Err(bomb())
}

/// Blocks that each come after their two sizes, as big-endian `u32`.
fn hadoop_lz4(mut packed: &[u8], page: &mut Vec<u8>, most: usize) -> Option<()> {
    while !packed.is_empty() {
        let (sizes, rest) = packed.split_at_checked(8)?;
        let [len, packed_len] = [0, 1].map(|at| u32::from_be_bytes(sizes.as_chunks().0[at]) as usize);
        let ((block, rest), start) = (rest.split_at_checked(packed_len)?, page.len());
        grow(page, start.checked_add(len).filter(|&end| end <= most)?).ok()?;
        decompress_into(block, &mut page[start..]).ok().filter(|&found| found == len)?;
        packed = rest;
    }
    Some(())
}

fn streamed(mut packed: &[u8], page: &mut Vec<u8>, most: usize) -> Result<()> {
    let mut decompressor = compression::of_file(packed).ok_or_else(|| damaged("it has no signature"))?;
    let mut len = page.len();
    loop {
        if len == page.len() {
            if len >= most {
                return Err(bomb());
            }
            grow(page, (2 * len).max(packed.len().saturating_mul(4)).max(1024).min(most))?;
        }
        let Advance { read, written } = decompressor.decompress(packed, &mut page[len..])?;
        (packed, len) = (&packed[read..], len + written);
        if read + written == 0 {
            page.truncate(len);
            return if decompressor.is_complete() { Ok(()) } else { Err(damaged("it breaks off")) };
        }
    }
}
