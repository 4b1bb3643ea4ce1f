//! Shards of tokens for next-token prediction: llm.c's, NPY, and raw.

mod streamed;

use alloc::{boxed::Box, sync::Arc, vec, vec::Vec};
use core::mem;

use super::{
    Io, Reader, Reading, StreamOptions,
    dense::{Header, Strided},
    impostors::glimpse,
    npy,
    stream::Stream,
};
use crate::{
    Result,
    dataset::{Dataset, Table},
    definition::definition,
    ensure, error,
    file::{FileArgument, Files},
    random::Key,
    schema::FieldSchema,
    simd,
    step::{Binding, Kernel, StepDefinition},
    tensor::{Buffer, DType, Element, LazyTensor, Pointwise, with_element},
};

/// The longest `sequence_length`.
pub const MAX_SEQUENCE_LENGTH: u64 = 1 << 26;

/// llm.c's header is 256 little-endian `int32`: a magic number, a version, the count of tokens, and zeros.
const LLMC_HEADER_BYTES: usize = 1024;
const LLMC_MAGICS: [(u32, DType); 2] = [(20_240_520, DType::Uint16), (20_240_801, DType::Uint32)];

definition! {
    /// Sequences for next-token prediction, from llm.c shards, NPY files or raw files. It gives `x`, and `y` one token
    /// later, both `int32`. Samples step by their length, and never cross a shard.
    pub struct FromTokens as "fromTokens" (
        /// The tokens in each of `x` and `y`.
        sequence_length: u64,
    ) {
        /// The little-endian type of raw files. Files with a header state their own.
        dtype: Option<DType> = None,
        /// Whether to hold the files in memory, or else read them by range. Unset, they are held if they total at most
        /// 128 MiB.
        preload: Option<bool> = None,
    } and streaming: StreamOptions
}

impl Reader for FromTokens {
    const FILES: FileArgument = FileArgument::List;

    fn open(self, io: Io) -> Reading<Dataset> {
        Box::pin(read(io, self))
    }
}

struct Shard {
    header: Header,
    start: u64,
    /// What stands in for the file, if it is held.
    content: Option<Buffer>,
}

async fn read(
    mut io: Io,
    FromTokens { sequence_length: length, dtype, preload, streaming }: FromTokens,
) -> Result<Dataset> {
    ensure!(
        (1..=MAX_SEQUENCE_LENGTH).contains(&length),
        InvalidOption,
        [sequence_length],
        "{sequence_length}: expected a whole number from 1 to {MAX_SEQUENCE_LENGTH}, got {length}"
    );
    if let Some(dtype) = dtype {
        ensure!(is_integer(dtype), InvalidOption, "dtype is {dtype}, but tokens are integers");
    }
    if let Some(mixing) = streaming.mixing(preload)? {
        return streamed::open(io, length, dtype, mixing).await;
    }
    let ((sizes, hold), mut shards) = (io.sizes(preload).await?, Vec::new());
    for (file, size) in sizes.into_iter().enumerate() {
        let shard = async { shard(Stream::open(&io, file, size).await?, dtype, hold).await };
        let Shard { header, start, content } = shard.await.map_err(io.files.blame(file))?;
        content.into_iter().for_each(|content| io.files.hold(file, content));
        shards.push((header, start));
    }
    let longest = shards.iter().map(|(header, _)| header.shape[0]).max().unwrap_or(0);
    ensure!(
        longest > length,
        InvalidOption,
        [sequence_length],
        "{sequence_length} is {length}, which needs one token more, but the longest shard has {longest}"
    );
    let (summary, files) = (io.summary(1), io.into_files());
    let parts = shards.iter().enumerate().map(|(file, (header, start))| samples(&files, file, header, *start, length));
    Ok(Dataset::concat(&parts.collect::<Result<Vec<_>>>()?)?.read_from(summary))
}

fn is_integer(dtype: DType) -> bool {
    !dtype.is_float() && dtype != DType::Bool
}

/// What a shard begins with.
enum Start {
    Header(Header),
    /// It has no header. These are the bytes that were read to find that out.
    Raw(DType, Buffer),
}

fn flat(dtype: DType, count: u64) -> Header {
    Header { dtype, shape: vec![count], big_endian: false, column_major: false }
}

/// `stated` is the type of raw files.
async fn start(stream: &mut Stream<'_>, stated: Option<DType>) -> Result<Start> {
    let mut first = stream.take(npy::MAGIC.len() as u64).await?;
    if *first == *npy::MAGIC {
        let (header, is_text) = npy::header(stream).await?;
        let is_flat = header.shape.iter().filter(|&&axis| axis != 1).count() <= 1;
        ensure!(
            is_flat && is_integer(header.dtype) && !is_text,
            Format,
            "it holds {header}, but tokens are one run of integers"
        );
        return Ok(Start::Header(Header { shape: vec![header.bytes() / header.dtype.size() as u64], ..header }));
    }
    if let Some((_, dtype)) = LLMC_MAGICS.into_iter().find(|(magic, _)| first.starts_with(&magic.to_le_bytes())) {
        stream.append(&mut first, (LLMC_HEADER_BYTES - npy::MAGIC.len()) as u64).await?;
        ensure!(first.len() == LLMC_HEADER_BYTES, Format, "the file is cut short: it ends within its header");
        return Ok(Start::Header(flat(dtype, u32::from_le_bytes(first.as_chunks().0[2]).into())));
    }
    let unknown = || {
        error!(
            Format,
            "it starts with {}, as neither an llm.c shard nor NPY does: for raw tokens, give dtype",
            glimpse(&first)
        )
    };
    Ok(Start::Raw(stated.ok_or_else(unknown)?, first))
}

/// The header that a raw file of so many `bytes` would have.
fn raw_header(dtype: DType, bytes: u64) -> Result<Header> {
    ensure!(
        bytes.is_multiple_of(dtype.size() as u64),
        Format,
        "its {bytes} bytes are no whole number of {dtype} tokens"
    );
    Ok(flat(dtype, bytes / dtype.size() as u64))
}

async fn shard(mut stream: Stream<'_>, stated: Option<DType>, hold: bool) -> Result<Shard> {
    match start(&mut stream, stated).await? {
        Start::Header(header) => Ok(match header.locate(&stream)? {
            Some(values) if !hold => Shard { header, start: values.start, content: None },
            _ => Shard { content: Some(header.read(&mut stream).await?), header, start: 0 },
        }),
        Start::Raw(dtype, mut first) => {
            let bytes = match stream.rest_in_file() {
                Some(rest) if !hold => rest.end,
                _ => stream.append(&mut first, u64::MAX).await.map(|()| first.len() as u64)?,
            };
            let content = (first.len() as u64 == bytes).then_some(first);
            Ok(Shard { header: raw_header(dtype, bytes)?, start: 0, content })
        }
    }
}

fn samples(files: &Arc<Files>, file: usize, header: &Header, start: u64, length: u64) -> Result<Dataset> {
    let (size, count) = (header.dtype.size() as u64, header.shape[0].saturating_sub(1) / length);
    let column = |(name, shift): (&str, u64)| {
        let first = start + shift * size..start + (shift + length) * size;
        let stored = FieldSchema::new(name, header.dtype, [length as usize]);
        Strided { files: files.clone(), file, first }
            .column(stored, count, header.is_swapped())
            .decoded_by(ToInt32::new())
    };
    Dataset::from_table(Table::new([("x", 0), ("y", 1)].map(column).into())?)
}

definition! {
    /// Converts tokens to `int32`, and refuses one that does not fit.
    pub(super) struct ToInt32 as "toInt32" () {}
}

impl StepDefinition for ToInt32 {
    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        binding.each(&mut |field| {
            Ok(match mem::replace(&mut field.schema.dtype, DType::Int32) {
                DType::Int32 => None,
                DType::Uint16 => Some(Arc::new(Widen)),
                _ => Some(Arc::new(Self::new())),
            })
        })
    }
}

/// Most shards have 16-bit tokens. Those always fit, so they are converted on their way into the batch.
struct Widen;

impl Pointwise for Widen {
    fn dtype(&self) -> DType {
        DType::Int32
    }

    fn map(&self, source: &[u8], target: &mut [u8], _: Option<usize>) {
        let (source, target): (&[u16], &mut [i32]) = (bytemuck::cast_slice(source), bytemuck::cast_slice_mut(target));
        simd::widest(
            #[inline(always)]
            || target.iter_mut().zip(source).for_each(|(target, &token)| *target = token.into()),
        );
    }
}

impl Kernel for ToInt32 {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, _: Key) -> Result<()> {
        let dtype = tensor.dtype();
        tensor.remake(DType::Int32, tensor.shape().clone(), |source, target| {
            with_element!(dtype, T => narrow::<T>(bytemuck::cast_slice(source), bytemuck::cast_slice_mut(target)))
        })
    }
}

fn narrow<T: Element>(source: &[T], target: &mut [i32]) -> Result<()> {
    let mut fits = true;
    for (source, target) in source.iter().zip(target) {
        let token = source.convert::<i64>();
        *target = token as i32;
        fits &= i64::from(*target) == token;
    }
    ensure!(fits, Format, "a token does not fit int32: is the file's type really {}?", T::DTYPE);
    Ok(())
}
