//! A tokenizer's file.

use alloc::boxed::Box;

use super::{Io, Reading, stream::Stream};
use crate::{
    ensure, error,
    transform::{MAX_TOKENIZER_BYTES, Tokenizer},
};

/// Reads one `tokenizer.json`, which may be compressed. Give this to [`Opening::new`](super::Opening::new).
pub fn tokenizer(io: Io) -> Reading<Tokenizer> {
    Box::pin(async move {
        ensure!(io.files.len() == 1, InvalidOption, "a tokenizer is one file");
        let size = io.size(0).await?;
        let read = async {
            let bytes = Stream::of_whole(&io.mailbox, 0, size).await?.take(MAX_TOKENIZER_BYTES as u64 + 1).await?;
            let text = str::from_utf8(&bytes)
                .map_err(|_| error!(Format, "this is no tokenizer.json, since it is not text"))?;
            Tokenizer::parse(text.trim_start_matches('\u{feff}'))
        };
        read.await.map_err(io.files.blame(0))
    })
}
