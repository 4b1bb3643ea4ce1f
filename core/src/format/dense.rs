//! The values that follow an array's header: held in memory, or left in their file and read by range.

use alloc::{format, string::String, sync::Arc, vec::Vec};
use core::{fmt, ops::Range};

use super::{Io, inflation::MAX_INFLATED_BYTES, stream::Stream};
use crate::{
    Result,
    dataset::{Column, Dataset, Index, Table},
    definition::definition,
    ensure, error,
    error::out_of_memory,
    file::{Extent, Files},
    schema::FieldSchema,
    step::{Binding, StepDefinition},
    tensor::{Buffer, DType, MAX_RANK, Pointwise, Shape, Strings, Tensor, View, byte_count},
};

/// How an array is stored.
pub(super) struct Header {
    pub dtype: DType,
    pub shape: Vec<u64>,
    pub big_endian: bool,
    /// The first axis varies fastest.
    pub column_major: bool,
}

impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.dtype, self.shape)
    }
}

impl Header {
    /// The bytes of the values. `u64::MAX` stands for any more.
    pub fn bytes(&self) -> u64 {
        self.shape.iter().fold(self.dtype.size() as u64, |bytes, &axis| bytes.saturating_mul(axis))
    }

    pub fn is_swapped(&self) -> bool {
        self.big_endian != cfg!(target_endian = "big") && self.dtype.size() > 1
    }

    /// The axes from `first` on, if this host can address so much.
    pub fn axes(&self, first: usize) -> Result<Shape> {
        let rank = self.shape.len();
        ensure!(rank > 0, Format, "it holds a scalar, but the first axis of a dataset must count samples");
        ensure!(rank <= MAX_RANK, Format, "the header states {rank} axes, but a dataset takes 1 to {MAX_RANK}");
        let axis = |&axis: &u64| usize::try_from(axis).map_err(|_| out_of_memory(self.bytes().into()));
        let shape: Shape = self.shape[first..].iter().map(axis).collect::<Result<_>>()?;
        byte_count(self.dtype, &shape).map(|_| shape)
    }

    pub fn check_length(&self, found: u64) -> Result<()> {
        let stated = self.bytes();
        ensure!(
            found >= stated,
            Format,
            "the file is cut short: it has {found} of the {stated} bytes of data that its header states ({self})"
        );
        ensure!(
            found == stated,
            Format,
            "the file goes on past the {stated} bytes of data that its header states ({self})"
        );
        Ok(())
    }

    /// Where the values lie in the file, unless it is compressed. They must be all that is left of it.
    pub fn locate(&self, stream: &Stream<'_>) -> Result<Option<Range<u64>>> {
        stream.rest_in_file().map(|rest| self.check_length(rest.end - rest.start).map(|()| rest)).transpose()
    }

    /// The values as they are stored.
    pub async fn read(&self, stream: &mut Stream<'_>) -> Result<Buffer> {
        let inflates = self.locate(stream)?.is_none();
        ensure!(
            !inflates || self.bytes() <= MAX_INFLATED_BYTES,
            Format,
            "the header states {self}, which is over the limit of 64 GiB"
        );
        stream.expect(self.bytes())?;
        let values = stream.take(self.bytes()).await?;
        self.check_length(values.len() as u64 + u64::from(!stream.has_ended().await?)).map(|()| values)
    }

    /// Stored values in row-major order and the host's byte order.
    pub fn arrange(&self, mut values: Buffer) -> Result<Tensor> {
        let shape = self.axes(0)?;
        if self.is_swapped() {
            swap_bytes(&mut values, self.dtype);
        }
        if !self.column_major {
            return Tensor::new(self.dtype, &shape, values);
        }
        let mut tensor = Tensor::zeroed(self.dtype, &shape)?;
        View::column_major(self.dtype, &shape).copy(&values, tensor.bytes_mut());
        Ok(tensor)
    }
}

pub(super) fn swap_bytes(values: &mut [u8], dtype: DType) {
    match dtype.size() {
        2 => values.as_chunks_mut::<2>().0.iter_mut().for_each(|value| value.reverse()),
        4 => values.as_chunks_mut::<4>().0.iter_mut().for_each(|value| value.reverse()),
        size => values.chunks_exact_mut(size).for_each(<[u8]>::reverse),
    }
}

definition! {
    /// Puts each element's bytes in the host's order.
    pub(super) struct SwapBytes as "swapBytes" () {}
}

impl StepDefinition for SwapBytes {
    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        binding.each(&mut |field| Ok(Some(Arc::new(ByteSwap(field.schema.dtype)))))
    }
}

struct ByteSwap(DType);

impl Pointwise for ByteSwap {
    fn dtype(&self) -> DType {
        self.0
    }

    fn map(&self, source: &[u8], target: &mut [u8], _: Option<usize>) {
        target.copy_from_slice(source);
        swap_bytes(target, self.0);
    }
}

/// Rows of one size that follow each other in one file.
pub(super) struct Strided {
    pub files: Arc<Files>,
    pub file: usize,
    /// The first row.
    pub first: Range<u64>,
}

impl Index for Strided {
    fn files(&self) -> &Arc<Files> {
        &self.files
    }

    fn extent(&self, row: u64) -> Result<Extent<'_>> {
        let shift = row * (self.first.end - self.first.start);
        Ok(Extent {
            files: &self.files,
            file: self.file,
            range: Some(self.first.start + shift..self.first.end + shift),
        })
    }

    /// A reader holds only a file's values, so each row starts at a whole element.
    fn held_rows(&self) -> Option<&[u8]> {
        self.files.held(self.file)?.get(self.first.start as usize..)
    }
}

impl Strided {
    /// `len` rows, each as `schema` says once its bytes are in the host's order.
    pub fn column(self, schema: FieldSchema, len: u64, swapped: bool) -> Column {
        let column = Column::in_files(schema, len, Arc::new(self));
        if swapped { column.decoded_by(SwapBytes::new()) } else { column }
    }
}

/// An array of a dataset that is being opened.
pub(super) enum Array {
    Held(Tensor),
    Text(Strings),
    InFile { header: Header, file: usize, start: u64 },
}

impl Array {
    /// Only plain rows that lie one after another can stay in their file.
    pub async fn open(header: Header, stream: &mut Stream<'_>, file: usize, hold: bool) -> Result<Self> {
        let row_bytes = byte_count(header.dtype, &header.axes(1)?)?;
        let scattered = header.column_major && header.shape.iter().filter(|&&axis| axis > 1).count() > 1;
        match header.locate(stream)? {
            Some(values) if !hold && !scattered && row_bytes > 0 => {
                Ok(Self::InFile { header, file, start: values.start })
            }
            _ => header.arrange(header.read(stream).await?).map(Self::Held),
        }
    }

    fn len(&self) -> u64 {
        match self {
            Self::Held(tensor) => tensor.shape()[0] as u64,
            Self::Text(strings) => strings.len() as u64,
            Self::InFile { header, .. } => header.shape[0],
        }
    }

    fn column(self, name: String, files: &Arc<Files>) -> Result<Column> {
        match self {
            Self::Held(tensor) => Column::new(name, tensor),
            Self::Text(strings) => Ok(Column::strings(name, strings)),
            Self::InFile { header, file, start } => {
                let schema = FieldSchema::new(name, header.dtype, header.axes(1)?);
                let first = start..start + schema.bytes().unwrap_or(0) as u64;
                Ok(Strided { files: files.clone(), file, first }.column(schema, header.shape[0], header.is_swapped()))
            }
        }
    }
}

/// A dataset of named arrays, each with the number of its file. `remedy` ends the error for unequal lengths.
pub(super) fn dataset_of(io: Io, arrays: Vec<(String, usize, Array)>, remedy: &str) -> Result<Dataset> {
    let (summary, files) = (io.summary(io.files.len()), io.into_files());
    if let Some([(first, first_file, a), (name, file, b)]) =
        arrays.array_windows().find(|[a, b]| a.2.len() != b.2.len())
    {
        let place = if first_file == file { String::new() } else { format!(" in {}", files.name(*first_file)) };
        let error =
            error!(InvalidData, "\"{first}\"{place} has {} samples, but \"{name}\" has {}{remedy}", a.len(), b.len());
        return Err(error.in_file(files.name(*file)));
    }
    let columns = arrays.into_iter().map(|(name, _, array)| array.column(name, &files));
    Ok(Dataset::from_table(Table::new(columns.collect::<Result<_>>()?)?)?.read_from(summary))
}

/// Each field with the numbers of its files.
pub(super) fn files_by_field(files: &Files) -> Result<Vec<(&str, Vec<usize>)>> {
    let (names, mut fields) = (&files.listing().fields, Vec::<(&str, Vec<usize>)>::new());
    ensure!(names.len() == files.len(), InvalidOption, "each file needs the name of its field");
    for (file, name) in names.iter().enumerate() {
        match fields.iter_mut().find(|(own, _)| own == name) {
            Some((_, own)) => own.push(file),
            None => fields.push((name, Vec::from([file]))),
        }
    }
    Ok(fields)
}

/// A dataset with one array from each file, which `open` reads.
pub(super) async fn array_in_each(
    io: Io,
    preload: Option<bool>,
    open: impl AsyncFn(&mut Stream<'_>, usize, bool) -> Result<Array>,
) -> Result<Dataset> {
    if let Some((name, files)) = files_by_field(&io.files)?.into_iter().find(|(_, files)| files.len() > 1) {
        let count = files.len();
        return Err(error!(
            InvalidOption,
            "two fields are called \"{name}\", or it has {count} files: only a stream of NPY files takes several"
        ));
    }
    let ((sizes, hold), mut arrays) = (io.sizes(preload).await?, Vec::new());
    for (file, (name, size)) in io.files.listing().fields.iter().cloned().zip(sizes).enumerate() {
        let array = async { open(&mut Stream::open(&io, file, size).await?, file, hold).await };
        arrays.push((name, file, array.await.map_err(io.files.blame(file))?));
    }
    dataset_of(io, arrays, "")
}
