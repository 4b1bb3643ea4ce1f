//! A file's metadata, and where its column chunks lie.

use alloc::vec::Vec;
use core::ops::Range;

use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader};

use super::unsound;
use crate::{
    Result, ensure, error,
    format::{
        impostors::{glimpse, refuse_impostor},
        rows::Input,
    },
};

const MAGIC: &[u8] = b"PAR1";
/// The footer's length, and the magic.
const TAIL_BYTES: usize = 8;
/// The first read from the end holds most footers whole.
const FIRST_READ_BYTES: u64 = 16 << 10;
/// The most bytes of a footer: 64 MiB.
const MAX_FOOTER_BYTES: u64 = 64 << 20;

pub(super) struct Footer {
    pub metadata: ParquetMetaData,
    /// Of the file.
    pub size: u64,
}

impl Footer {
    pub async fn read(Input { mailbox, file, size, .. }: Input<'_>) -> Result<Self> {
        let size = match size {
            Some(size) => size,
            None => mailbox.size(file, false).await?,
        };
        ensure!(size > 0, Format, "the file is empty");
        let start = size.saturating_sub(FIRST_READ_BYTES);
        let mut end = mailbox.bytes(file, start..size, size).await?;
        ensure!(!end.ends_with(b"PARE"), Format, "it is encrypted");
        let Some(&[a, b, c, d, ..]) = end.last_chunk::<TAIL_BYTES>().filter(|tail| tail.ends_with(MAGIC)) else {
            let first = mailbox.bytes(file, 0..size.min(256), size).await?;
            refuse_impostor(&first)?;
            ensure!(!first.starts_with(MAGIC), Format, "the file is cut short: it has no footer, after {size} bytes");
            return Err(error!(Format, "this is not Parquet: it starts with {}", glimpse(&first)));
        };
        let len = u64::from(u32::from_le_bytes([a, b, c, d]));
        let room = size.saturating_sub((MAGIC.len() + TAIL_BYTES) as u64);
        ensure!(len <= room, Format, "its footer claims {len} bytes, but the file has {size}");
        ensure!(len <= MAX_FOOTER_BYTES, Format, "its footer has {len} bytes, which is over the limit of 64 MiB");
        let first = size - TAIL_BYTES as u64 - len;
        if first < start {
            let mut whole = mailbox.bytes(file, first..start, size).await?;
            whole.extend(&end)?;
            end = whole;
        }
        let footer = &end[end.len() - TAIL_BYTES - len as usize..][..len as usize];
        let metadata = ParquetMetaDataReader::decode_metadata(footer);
        let footer =
            Self { metadata: metadata.map_err(|cause| unsound(cause).within(format_args!("its footer")))?, size };
        footer.row_counts().map(|_| footer)
    }

    /// Those of each row group.
    pub fn row_counts(&self) -> Result<Vec<u64>> {
        let counts = self.metadata.row_groups().iter().map(|group| u64::try_from(group.num_rows()).ok());
        counts.collect::<Option<_>>().ok_or_else(|| error!(Format, "its footer claims a negative number of rows"))
    }

    /// The chunk of `column` in the row group `group`, and its bytes.
    pub fn chunk(&self, group: usize, column: usize) -> Result<(&ColumnChunkMetaData, Range<u64>)> {
        let chunk = self.metadata.row_group(group).columns().get(column);
        let chunk = chunk.ok_or_else(|| error!(Format, "its footer has too few columns in row group {group}"))?;
        ensure!(chunk.file_path().is_none_or(str::is_empty), Format, "it only lists the row groups of other files");
        // Some writers give 0 where there is no dictionary.
        let start = chunk.dictionary_page_offset().filter(|&start| start > 0).unwrap_or(chunk.data_page_offset());
        let (len, size) = (chunk.compressed_size(), self.size);
        ensure!(
            start >= 0 && len >= 0 && start as u64 + len as u64 <= size,
            Format,
            "its footer claims {len} bytes from byte {start} for a column, but the file has {size}"
        );
        Ok((chunk, start as u64..start as u64 + len as u64))
    }
}
