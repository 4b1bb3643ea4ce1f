//! Shards of tokens as a stream.

use alloc::{boxed::Box, string::String, sync::Arc, vec::Vec};

use super::{Start, ToInt32, raw_header, start};
use crate::{
    Result,
    dataset::{Dataset, Mixing},
    ensure,
    file::Record,
    format::{
        Io,
        dense::{Header, swap_bytes},
        stream::Stream,
        streaming::{self, Shard, ShardFormat, ShardReading},
    },
    schema::FieldSchema,
    tensor::{Buffer, DType},
};

struct Tokens {
    length: u64,
    /// The type of raw files.
    stated: Option<DType>,
    /// That of the first shard, which all must have.
    dtype: DType,
}

impl Start {
    fn dtype(&self) -> DType {
        match self {
            Self::Header(header) => header.dtype,
            Self::Raw(dtype, _) => *dtype,
        }
    }
}

pub(super) async fn open(io: Io, length: u64, stated: Option<DType>, mixing: Mixing) -> Result<Dataset> {
    let shard_count = io.files.len() as u64;
    let look = async |shard: u64| {
        let first = async { start(&mut Stream::of_shard(&io.mailbox, shard as usize, false).await?, stated).await };
        first.await.map_err(io.files.blame(shard as usize))
    };
    let dtype = streaming::first_look(&io, shard_count, look).await?.dtype();
    let field = |name: &str| (FieldSchema::new(name, dtype, [length as usize]), Some(ToInt32::new().into()));
    streaming::dataset_of(
        io,
        Arc::new(Tokens { length, stated, dtype }),
        (shard_count, mixing),
        ["x", "y"].map(field).into(),
    )
}

impl Tokens {
    async fn read_sequences(&self, stream: &mut Stream<'_>, shard: &Shard) -> Result<()> {
        let (begun, dtype) = (start(stream, self.stated).await?, self.dtype);
        ensure!(
            begun.dtype() == dtype,
            Format,
            "its tokens are {}, but those of the first shard are {dtype}",
            begun.dtype()
        );
        // `held` has the tokens from the start of the next sequence on.
        let (header, mut held) = match begun {
            Start::Header(header) => (Some(header), Buffer::default()),
            Start::Raw(_, first) => (None, first),
        };
        let (first_token, size) = (stream.position() - held.len() as u64, dtype.size());
        let (row_bytes, end) = (self.length as usize * size, header.as_ref().map_or(u64::MAX, |header| header.bytes()));
        let mut at = shard.from.record.saturating_mul(row_bytes as u64);
        let in_held = at.min(held.len() as u64);
        held = Buffer::copied(&held[in_held as usize..])?;
        stream.skip(at - in_held).await?;
        while at.saturating_add((row_bytes + size) as u64) <= end {
            let missing = (row_bytes + size).saturating_sub(held.len());
            stream.append(&mut held, missing as u64).await?;
            if held.len() < row_bytes + size {
                break;
            }
            let field = |shift: usize| -> Result<Buffer> {
                let mut tokens = Buffer::copied(&held[shift..][..row_bytes])?;
                if header.as_ref().is_some_and(Header::is_swapped) {
                    swap_bytes(&mut tokens, dtype);
                }
                Ok(tokens)
            };
            let fields = Vec::from([Ok(field(0)?), Ok(field(size)?)]);
            shard.give(0, Record { file: shard.number as usize, name: String::new(), fields, misfit: None });
            held.copy_within(row_bytes.., 0);
            held.resize(held.len() - row_bytes)?;
            at += row_bytes as u64;
        }
        // The tokens that are too few for a sequence, and one byte more, show whether the shard ends where it should.
        stream.take((row_bytes + size + 1) as u64).await?;
        let found = stream.position() - first_token;
        header.map_or_else(|| raw_header(dtype, found).map(drop), |header| header.check_length(found))
    }
}

impl ShardFormat for Tokens {
    fn read(self: Arc<Self>, shard: Arc<Shard>) -> ShardReading {
        Box::pin(async move {
            let mut stream = Stream::of_shard(&shard.mailbox, shard.number as usize, shard.from.record == 0).await?;
            self.read_sequences(&mut stream, &shard).await.map_err(|error| stream.locate(error))
        })
    }
}
