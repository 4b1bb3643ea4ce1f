//! A model's `preprocessor_config.json`.

use alloc::{boxed::Box, vec::Vec};

use super::{Io, Reading, stream::Stream};
use crate::{Error, ErrorKind, definition::Json, ensure, error, step::Step, transform};

const MAX_CONFIG_BYTES: u64 = 4 << 20;

/// Reads one such file, and gives [its steps](transform::preprocess). Give this to [`Opening::new`](super::Opening::new).
pub fn preprocess(io: Io) -> Reading<Vec<Step>> {
    Box::pin(async move {
        ensure!(io.files.len() == 1, InvalidOption, "preprocess takes one file");
        let size = io.size(0).await?;
        let read = async {
            let bytes = Stream::of_whole(&io.mailbox, 0, size).await?.take(MAX_CONFIG_BYTES + 1).await?;
            ensure!(bytes.len() as u64 <= MAX_CONFIG_BYTES, Format, "it is over the limit of 4 MiB");
            let text = str::from_utf8(&bytes)
                .map_err(|_| error!(Format, "this is no preprocessor_config.json, since it is not UTF-8 text"))?;
            let steps =
                Json::parse(text.trim_start_matches('\u{feff}'), "it").and_then(|json| transform::preprocess(&json));
            steps.map_err(|error| Error::new(ErrorKind::Format, error.message().clone()))
        };
        read.await.map_err(io.files.blame(0))
    })
}
