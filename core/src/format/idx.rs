//! IDX, the format of MNIST: two zero bytes, a type, a number of axes, each axis, and the values, all big-endian.

use alloc::boxed::Box;

use super::{
    Io, Reader, Reading,
    dense::{Array, Header, array_in_each},
    impostors::glimpse,
    stream::Stream,
};
use crate::{Result, dataset::Dataset, definition::definition, ensure, error, file::FileArgument, tensor::DType};

definition! {
    /// IDX files, the format of MNIST, plain or gzipped. Each file becomes a field.
    pub struct FromIdx as "fromIdx" () {
        /// Whether to hold the files in memory, or else read them by range. Unset, they are held if they total at most
        /// 128 MiB.
        preload: Option<bool> = None,
    }
}

impl Reader for FromIdx {
    const FILES: FileArgument = FileArgument::ByField;

    fn open(self, io: Io) -> Reading<Dataset> {
        Box::pin(array_in_each(io, self.preload, async |stream, file, hold| {
            Array::open(header(stream).await?, stream, file, hold).await
        }))
    }
}

async fn header(stream: &mut Stream<'_>) -> Result<Header> {
    let mut bytes = stream.take(4).await?;
    let (dtype, rank) = match *bytes {
        [0, 0, 0x08, rank] => (DType::Uint8, rank),
        [0, 0, 0x09, rank] => (DType::Int8, rank),
        [0, 0, 0x0b, rank] => (DType::Int16, rank),
        [0, 0, 0x0c, rank] => (DType::Int32, rank),
        [0, 0, 0x0d, rank] => (DType::Float32, rank),
        [0, 0, 0x0e, rank] => (DType::Float64, rank),
        [] | [0] | [0, 0] | [0, 0, _] => (DType::Uint8, 1),
        _ => {
            stream.append(&mut bytes, 20).await?;
            return Err(error!(Format, "this is not an IDX file: it starts with {}", glimpse(&bytes)));
        }
    };
    let axes = stream.take(4 * u64::from(rank)).await?;
    ensure!(axes.len() == 4 * usize::from(rank), Format, "the file is cut short: it ends within its header");
    let shape = axes.as_chunks().0.iter().map(|&axis| u32::from_be_bytes(axis).into()).collect();
    Ok(Header { dtype, shape, big_endian: true, column_major: false })
}
