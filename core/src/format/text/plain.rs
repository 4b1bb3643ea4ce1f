//! Text by lines, by paragraphs or by files.

use alloc::boxed::Box;

use super::{
    scanner::{MAX_PIECE_BYTES, Scanner, check_text, too_long},
    sizes_to_hold,
};
use crate::{
    Result,
    dataset::Dataset,
    definition::{choice, definition},
    ensure,
    file::FileArgument,
    format::{
        Io, Missing, Reader, Reading, StreamOptions,
        rows::{self, Holding, Input, Row, RowFormat, Take},
    },
    schema::FieldSchema,
};

/// What one sample of a text is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum TextUnit {
    Line,
    Paragraph,
    File,
}

choice!(TextUnit { Line: "line", Paragraph: "paragraph", File: "file" });

definition! {
    /// Text in UTF-8, as the field `text`. Each line ends in LF, whatever it ends in in the file.
    pub struct FromText as "fromText" () {
        /// What a sample is. Blank lines divide paragraphs, and are no samples.
        by: TextUnit = TextUnit::Line,
    } and streaming: StreamOptions
}

impl Reader for FromText {
    const FILES: FileArgument = FileArgument::List;

    fn open(self, io: Io) -> Reading<Dataset> {
        Box::pin(async move {
            let format = Text { by: self.by, field: [FieldSchema::text("text")] };
            let fields = rows::undecoded(&format.field);
            let Some(mixing) = self.streaming.mixing(None)? else {
                return Holding::of_files(&io, &format, &sizes_to_hold(&io).await?).await?.into_dataset(&io, fields);
            };
            ensure!(io.files.len() > 0, InvalidOption, "a reader needs at least one file");
            // Nothing is needed from the first shard, but a wrong name should be an error now.
            io.mailbox.size(0, false).await?;
            rows::stream(io, format, mixing, fields)
        })
    }
}

struct Text {
    by: TextUnit,
    field: [FieldSchema; 1],
}

impl RowFormat for Text {
    fn fields(&self) -> &[FieldSchema] {
        &self.field
    }

    fn missing(&self) -> Missing {
        Missing::Error
    }

    async fn read(&self, input: Input<'_>, take: Take<'_>) -> Result<()> {
        let (mut scanner, mut row, is_whole) = (Scanner::open(input).await?, Row::default(), self.by == TextUnit::File);
        scanner.skip_to(input.offset).await?;
        row.begin(1, scanner.place());
        let mut has_begun = is_whole;
        while let Some((place, line, has_end)) = scanner.line().await? {
            let is_blank = !is_whole && line.trim_ascii().is_empty();
            if !is_blank {
                match has_begun {
                    false => row.begin(1, place),
                    true if !is_whole => row.cells[0].bytes.extend(b"\n")?,
                    true => {}
                }
                if let (Err(error), None) = (check_text(line), &row.error) {
                    (row.error, row.place.name) = (Some(error), place.name);
                }
                let text = &mut row.cells[0].bytes;
                text.extend(line)?;
                text.extend(if is_whole && has_end { b"\n" } else { b"" })?;
                if text.len() > MAX_PIECE_BYTES {
                    return Err(row.place.blame(too_long()));
                }
                has_begun = true;
            }
            if has_begun && (is_blank || self.by == TextUnit::Line) {
                has_begun = false;
                take(&row)?;
            }
        }
        if has_begun { take(&row).map(drop) } else { Ok(()) }
    }
}
