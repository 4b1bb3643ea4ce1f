//! One column of one row group, row by row. The `parquet` crate decodes its pages into levels and values.

use alloc::{boxed::Box, sync::Arc, vec::Vec};
use core::ops::Range;

use parquet::{
    column::{
        page::{Page, PageMetadata, PageReader},
        reader::{ColumnReader, ColumnReaderImpl, get_column_reader},
    },
    data_type::{ByteArray, DataType},
    errors::Result as ParquetResult,
    file::metadata::ColumnChunkMetaData,
};

use super::{
    pages::{Fetcher, Pages},
    schema::{Leaf, Stored},
    unsound,
};
use crate::{
    Result, ensure, error,
    format::{rows::Cell, streaming::MAX_RECORD_BYTES},
    lock::SpinLock,
    tensor::DType,
};

/// So many rows are decoded at a time.
const ROWS_AT_ONCE: usize = 256;

/// Hands the crate the page that has been fetched. With none, its reader stops, and goes on when it is next called.
#[derive(Clone, Default)]
struct Handover(Arc<SpinLock<Option<Page>>>);

impl Iterator for Handover {
    type Item = ParquetResult<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.lock().take().map(Ok)
    }
}

impl PageReader for Handover {
    fn get_next_page(&mut self) -> ParquetResult<Option<Page>> {
        self.next().transpose()
    }

    fn peek_next_page(&mut self) -> ParquetResult<Option<PageMetadata>> {
        Ok(None)
    }

    fn skip_next_page(&mut self) -> ParquetResult<()> {
        self.get_next_page().map(drop)
    }
}

/// The levels and values of some rows.
#[derive(Default)]
struct Decoded {
    count: usize,
    /// Each is empty where the column has no such levels.
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    /// The values are in one of these. Numbers have their field's type.
    numbers: Vec<u8>,
    arrays: Vec<ByteArray>,
}

impl Decoded {
    fn read<T: DataType>(&mut self, reader: &mut ColumnReaderImpl<T>) -> Result<Vec<T::T>> {
        let mut values = Vec::new();
        let read =
            reader.read_records(ROWS_AT_ONCE, Some(&mut self.definitions), Some(&mut self.repetitions), &mut values);
        self.count = read.map_err(unsound)?.2;
        Ok(values)
    }

    fn of(reader: &mut ColumnReader, leaf: &Leaf) -> Result<Self> {
        let (mut own, dtype, is_unsigned) = (Self::default(), leaf.field.dtype, leaf.stored == Stored::Unsigned);
        let wholes: Vec<i64> = match reader {
            ColumnReader::BoolColumnReader(reader) => own.read(reader)?.into_iter().map(i64::from).collect(),
            ColumnReader::Int32ColumnReader(reader) => {
                let widen = |value: i32| if is_unsigned { i64::from(value as u32) } else { value.into() };
                own.read(reader)?.into_iter().map(widen).collect()
            }
            ColumnReader::Int64ColumnReader(reader) => own.read(reader)?,
            ColumnReader::FloatColumnReader(reader) => {
                own.numbers = bytemuck::cast_slice(&own.read(reader)?).to_vec();
                return Ok(own);
            }
            ColumnReader::DoubleColumnReader(reader) => {
                own.numbers = bytemuck::cast_slice(&own.read(reader)?).to_vec();
                return Ok(own);
            }
            ColumnReader::ByteArrayColumnReader(reader) => return Ok(Self { arrays: own.read(reader)?, ..own }),
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                return Ok(Self { arrays: own.read(reader)?.into_iter().map(Into::into).collect(), ..own });
            }
            ColumnReader::Int96ColumnReader(_) => return Err(error!(Format, "its type has changed")),
        };
        let is_exact = |&value: &i64| value.unsigned_abs() <= 1 << 53 && !(is_unsigned && value < 0);
        ensure!(
            !dtype.is_float() || wholes.iter().all(is_exact),
            Format,
            "it has whole numbers beyond 2^53, which lose digits as the float64 that NaN needs: set missing to \"drop\""
        );
        match dtype {
            DType::Int64 | DType::Uint64 => own.numbers = bytemuck::cast_slice(&wholes).to_vec(),
            DType::Float64 => own.numbers = wholes.iter().flat_map(|&value| (value as f64).to_le_bytes()).collect(),
            _ => wholes.iter().for_each(|value| own.numbers.extend_from_slice(&value.to_le_bytes()[..dtype.size()])),
        }
        Ok(own)
    }
}

pub(super) struct ColumnRows<'a> {
    leaf: &'a Leaf,
    pages: Pages,
    handover: Handover,
    reader: ColumnReader,
    decoded: Decoded,
    /// The next of its levels, and the next of its values.
    level: usize,
    value: usize,
    /// The length so far of each list that is open, from the outermost.
    open: Vec<usize>,
}

impl<'a> ColumnRows<'a> {
    /// `chunk` lies at `bytes`.
    pub fn new(leaf: &'a Leaf, chunk: &ColumnChunkMetaData, bytes: Range<u64>) -> Self {
        let handover = Handover::default();
        let reader = get_column_reader(chunk.column_descr_ptr(), Box::new(handover.clone()));
        let pages = Pages::new(chunk, bytes);
        Self { leaf, pages, handover, reader, decoded: Decoded::default(), level: 0, value: 0, open: Vec::new() }
    }

    /// Whether it has another level.
    async fn has_level(&mut self, fetcher: &mut Fetcher<'_>) -> Result<bool> {
        while self.level == self.decoded.count {
            (self.decoded, self.level, self.value) = (Decoded::of(&mut self.reader, self.leaf)?, 0, 0);
            if self.decoded.count == 0 {
                let Some(page) = self.pages.next(fetcher).await? else { return Ok(false) };
                *self.handover.0.lock() = Some(page);
            }
        }
        Ok(true)
    }

    fn repetition(&self) -> usize {
        self.decoded.repetitions.get(self.level).map_or(0, |&level| level as usize)
    }

    /// Puts its next row into `cell` if that is one number which is decoded already, as nearly all rows of a table are.
    #[inline]
    pub fn read_number(&mut self, cell: &mut Cell) -> Option<Result<()>> {
        let (Leaf { field, list_levels, value_level, .. }, decoded) = (self.leaf, &self.decoded);
        let is_value = self.level < decoded.count
            && list_levels.is_empty()
            && self.repetition() == 0
            && decoded.definitions.get(self.level).unwrap_or(&0) >= value_level;
        let size = field.dtype.size();
        let number = decoded.numbers.get(self.value * size..(self.value + 1) * size).filter(|_| is_value)?;
        (self.level, self.value) = (self.level + 1, self.value + 1);
        Some(cell.bytes.extend(number))
    }

    /// Puts its next row into `cell`.
    pub async fn read(&mut self, fetcher: &mut Fetcher<'_>, cell: &mut Cell) -> Result<()> {
        let has_row = self.level < self.decoded.count || self.has_level(fetcher).await?;
        ensure!(has_row && self.repetition() == 0, Format, "it has other rows than its row group claims");
        self.add_level(cell)?;
        while !self.leaf.list_levels.is_empty()
            && (self.level < self.decoded.count || self.has_level(fetcher).await?)
            && self.repetition() > 0
        {
            self.add_level(cell)?;
        }
        self.close_lists(0, cell);
        Ok(())
    }

    /// Refuses rows beyond those that have been read.
    pub async fn finish(&mut self, fetcher: &mut Fetcher<'_>) -> Result<()> {
        ensure!(!self.has_level(fetcher).await?, Format, "it has more rows than its row group claims");
        Ok(())
    }

    fn close_lists(&mut self, from_axis: usize, cell: &mut Cell) {
        while self.open.len() > from_axis
            && let Some(len) = self.open.pop()
        {
            cell.end_list(self.open.len(), len);
        }
    }

    /// One level stands for a value, or for a null or an empty list at some depth, as the format's nested encoding has it.
    fn add_level(&mut self, cell: &mut Cell) -> Result<()> {
        let Leaf { field, list_levels, value_level, .. } = self.leaf;
        let (repetition, definition) =
            (self.repetition(), self.decoded.definitions.get(self.level).copied().unwrap_or(0));
        self.level += 1;
        let depth = list_levels.partition_point(|&level| level <= definition);
        ensure!(repetition <= self.open.len().min(depth), Format, "its levels are damaged");
        self.close_lists(repetition, cell);
        self.open.resize(depth, 0);
        self.open[repetition.saturating_sub(1)..].iter_mut().for_each(|len| *len += 1);
        match list_levels.get(depth) {
            Some(&level) if definition + 1 == level => cell.end_list(depth, 0),
            Some(_) if depth > 0 => cell.miss_inner_list(),
            _ if definition < *value_level && depth == 0 => cell.miss(field)?,
            _ if definition < *value_level => cell.miss_number(field.dtype)?,
            _ => {
                // For a damaged page, the crate may count values that it has not set.
                let (size, at) = (field.dtype.size(), self.value);
                let value = self
                    .decoded
                    .arrays
                    .get(at)
                    .filter(|&own| *own != ByteArray::new())
                    .map(ByteArray::data)
                    .or(self.decoded.numbers.get(at * size..(at + 1) * size));
                cell.bytes.extend(value.ok_or_else(|| error!(Format, "it has fewer values than its levels claim"))?)?;
                self.value += 1;
            }
        }
        ensure!(cell.bytes.len() as u64 <= MAX_RECORD_BYTES, Format, "a value is over the limit of 1 GiB");
        Ok(())
    }
}
