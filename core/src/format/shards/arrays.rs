//! Members that are NumPy arrays.

use alloc::{sync::Arc, vec::Vec};

use crate::{
    Result,
    definition::definition,
    ensure,
    format::{
        dense::{Header, swap_bytes},
        npy,
        opening::at_once,
        stream::Stream,
    },
    random::Key,
    schema::{FieldSchema, VARIES},
    step::{Binding, Kernel, Listed, StepDefinition},
    tensor::{Buffer, DType, LazyTensor, Shape, View, shape_of},
};

pub(super) const EXTENSION: &str = "npy";
/// The magic string, the version, and at least the lower half of the header's length.
const PREAMBLE_BYTES: u64 = 10;

/// The header of an array of `len` bytes in all, which starts at the stream's place.
pub(super) async fn take_header(stream: &mut Stream<'_>, len: u64) -> Result<Buffer> {
    let mut start = stream.take(PREAMBLE_BYTES.min(len)).await?;
    if let (true, &[.., low, high]) = (start.starts_with(npy::MAGIC) && len > PREAMBLE_BYTES, &*start) {
        // From version 2 on, the length has two more bytes.
        stream.append(&mut start, (u64::from(u16::from_le_bytes([low, high])) + 2).min(len - PREAMBLE_BYTES)).await?;
    }
    Ok(start)
}

/// The header of `file`, its shape, and where its values start.
fn parse(file: &[u8]) -> Result<(Header, Shape, usize)> {
    at_once(async {
        let mut stream = Stream::over(file).await?;
        ensure!(stream.rest_in_file().is_some(), Format, "the array is gzipped: unpack it");
        let (header, has_strings) = npy::opening(&mut stream).await?;
        ensure!(!has_strings, Format, "the array holds strings: save text as a .txt member");
        let shape = if header.shape.is_empty() { Shape::new() } else { header.axes(0)? };
        Ok((header, shape, stream.position() as usize))
    })
}

definition! {
    /// Turns the bytes of an NPY file into its array.
    pub(crate) struct DecodeArray as "decodeArray" (
        /// The type that all of the field's arrays have.
        dtype: DType,
        /// Their shape, with -1 for an axis that varies.
        shape: Vec<i64>,
    ) {}
}

impl DecodeArray {
    /// For the arrays that have these `headers`. The first sound one gives the type, and any other type is an error.
    pub(super) fn of<'a>(headers: impl Iterator<Item = &'a [u8]>) -> Self {
        let (mut first, mut last): (Option<Self>, &[u8]) = (None, &[]);
        for bytes in headers.filter(|bytes| core::mem::replace(&mut last, bytes) != *bytes) {
            let Ok((header, ..)) = parse(bytes) else { continue };
            let own = header.shape.iter().map(|&axis| axis as i64);
            let common = first.get_or_insert_with(|| Self::new(header.dtype, own.clone().collect::<Vec<_>>()));
            if common.shape.len() == header.shape.len() {
                common
                    .shape
                    .iter_mut()
                    .zip(own)
                    .filter(|(common, own)| **common != *own)
                    .for_each(|(common, _)| *common = -1);
            }
        }
        first.unwrap_or(Self::new(DType::Uint8, [-1]))
    }
}

impl StepDefinition for DecodeArray {
    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        binding.each(&mut |Listed { schema, .. }| {
            let shape = shape_of(self.shape.iter().map(|&axis| usize::try_from(axis).unwrap_or(VARIES)))?;
            *schema = FieldSchema::new(schema.name.clone(), self.dtype, shape);
            Ok(Some(Arc::new(self.clone())))
        })
    }
}

impl Kernel for DecodeArray {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, _: Key) -> Result<()> {
        tensor.decode(|file, values| {
            let ((header, shape, start), dtype, rank) = (parse(file)?, self.dtype, self.shape.len());
            let has_axis = |(&own, &common): (&usize, &i64)| common < 0 || own as i64 == common;
            let fits = header.dtype == dtype && shape.len() == rank && shape.iter().zip(&self.shape).all(has_axis);
            ensure!(
                fits,
                Format,
                "the array is {header}, unlike the first of its field, which is {dtype} with {rank} axes"
            );
            header.check_length((file.len() - start) as u64)?;
            values.resize(file.len() - start)?;
            values.copy_from_slice(&file[start..]);
            if header.is_swapped() {
                swap_bytes(values, dtype);
            }
            Ok((if header.column_major { View::column_major(dtype, &shape) } else { View::dense(dtype, shape) }, None))
        })
    }
}
