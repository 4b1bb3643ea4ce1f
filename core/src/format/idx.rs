//! IDX, the format of MNIST: two zero bytes, a type, a number of axes, each axis, and the values, all big-endian.

use alloc::{boxed::Box, string::String, vec::Vec};
use core::mem;
use std::io::{self, Write};

use flate2::write::MultiGzDecoder;

use crate::{
    Error, Result, ensure, error,
    tensor::{Buffer, DType, MAX_RANK, Shape, Tensor, byte_count, shape_of},
};

/// The most data that an IDX file may claim: 64 GiB.
pub const MAX_IDX_BYTES: u64 = 1 << 36;
const GZIP_FIRST_BYTE: u8 = 0x1f;
const MAGIC_BYTES: usize = 4;

/// Reads a plain or gzipped IDX file from pieces of any size. Memory grows with the data, not with the header's claim.
pub struct IdxReader {
    file: String,
    stream: Stream,
}

enum Stream {
    Unopened,
    Plain(Box<Parser>),
    Gzipped(Box<MultiGzDecoder<Parser>>),
}

impl IdxReader {
    /// `file` is the name that errors give.
    pub fn new(file: impl Into<String>) -> Self {
        Self { file: file.into(), stream: Stream::Unopened }
    }

    /// Takes the next bytes of the file.
    pub fn push(&mut self, bytes: &[u8]) -> Result<()> {
        if let (Stream::Unopened, Some(&first)) = (&self.stream, bytes.first()) {
            self.stream = match first {
                GZIP_FIRST_BYTE => Stream::Gzipped(Box::new(MultiGzDecoder::new(Parser::default()))),
                _ => Stream::Plain(Box::default()),
            };
        }
        let pushed = match &mut self.stream {
            Stream::Unopened => Ok(()),
            Stream::Plain(parser) => parser.push(bytes),
            Stream::Gzipped(decoder) => decoder.write_all(bytes).map_err(from_gzip),
        };
        pushed.map_err(|error| error.in_file(&*self.file))
    }

    /// The array, once the file has ended.
    pub fn finish(self) -> Result<Tensor> {
        let tensor = match self.stream {
            Stream::Unopened => Err(error!(Format, "the file is empty")),
            Stream::Plain(parser) => parser.finish(),
            Stream::Gzipped(mut decoder) => match decoder.try_finish().map_err(from_gzip) {
                Ok(()) => mem::take(decoder.get_mut()).finish(),
                // How much is missing says more than a checksum does.
                Err(error) => Err(decoder.get_ref().shortfall().unwrap_or(error)),
            },
        };
        tensor.map_err(|error| error.in_file(self.file))
    }
}

fn from_gzip(error: io::Error) -> Error {
    error.downcast().unwrap_or_else(|error| error!(Format, "the gzip data is damaged or cut short ({error})"))
}

#[derive(Default)]
struct Parser {
    header: Vec<u8>,
    array: Option<Array>,
    data: Buffer,
}

struct Array {
    dtype: DType,
    shape: Shape,
    bytes: usize,
}

impl Parser {
    fn push(&mut self, mut bytes: &[u8]) -> Result<()> {
        let array = loop {
            if let Some(array) = &self.array {
                break array;
            }
            let Some((&byte, rest)) = bytes.split_first() else { return Ok(()) };
            self.header.push(byte);
            self.array = parse_header(&self.header, rest)?;
            bytes = rest;
        };
        let (Array { dtype, shape, bytes: expected }, held) = (array, self.data.len());
        ensure!(
            bytes.len() <= expected - held,
            Format,
            "the file goes on past the {expected} bytes of data that its header states ({dtype} {shape:?})"
        );
        if held + bytes.len() > self.data.capacity() {
            self.data.reserve((held + bytes.len()).saturating_mul(4).min(*expected))?;
        }
        self.data.resize(held + bytes.len())?;
        self.data[held..].copy_from_slice(bytes);
        Ok(())
    }

    fn shortfall(&self) -> Option<Error> {
        let (Array { dtype, shape, bytes }, held) = (self.array.as_ref()?, self.data.len());
        (held < *bytes).then(|| {
            error!(Format, "the file is cut short: it has {held} of the {bytes} bytes of data that its header states ({dtype} {shape:?})")
        })
    }

    fn finish(mut self) -> Result<Tensor> {
        self.shortfall().map_or(Ok(()), Err)?;
        let Some(Array { dtype, shape, .. }) = self.array else {
            return Err(error!(
                Format,
                "the file is cut short: it ends after {} bytes, within its header",
                self.header.len()
            ));
        };
        if cfg!(target_endian = "little") && dtype.size() > 1 {
            self.data.chunks_exact_mut(dtype.size()).for_each(<[u8]>::reverse);
        }
        Tensor::new(dtype, &shape, self.data)
    }
}

impl Write for Parser {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.push(bytes).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// `None` while the header is incomplete. `following` serves only to show what a foreign file starts with.
fn parse_header(header: &[u8], following: &[u8]) -> Result<Option<Array>> {
    let Some((magic, axes)) = header.split_first_chunk::<MAGIC_BYTES>() else { return Ok(None) };
    let dtype = match magic {
        [0, 0, 0x08, _] => DType::Uint8,
        [0, 0, 0x09, _] => DType::Int8,
        [0, 0, 0x0b, _] => DType::Int16,
        [0, 0, 0x0c, _] => DType::Int32,
        [0, 0, 0x0d, _] => DType::Float32,
        [0, 0, 0x0e, _] => DType::Float64,
        _ => {
            let start: Vec<u8> = header.iter().chain(following).take(24).copied().collect();
            return Err(error!(Format, "this is not an IDX file: it starts with \"{}\"", start.escape_ascii()));
        }
    };
    let rank = usize::from(magic[3]);
    ensure!(
        (1..=MAX_RANK).contains(&rank),
        Format,
        "the header states {rank} axes, but a dataset takes 1 to {MAX_RANK}"
    );
    if axes.len() < rank * size_of::<u32>() {
        return Ok(None);
    }
    let shape = shape_of(axes.as_chunks().0.iter().map(|&axis| u32::from_be_bytes(axis) as usize))?;
    let claimed = shape.iter().fold(dtype.size() as u64, |bytes, &axis| bytes.saturating_mul(axis as u64));
    ensure!(claimed <= MAX_IDX_BYTES, Format, "the header states {dtype} {shape:?}, which is over the limit of 64 GiB");
    Ok(Some(Array { dtype, bytes: byte_count(dtype, &shape)?, shape }))
}
