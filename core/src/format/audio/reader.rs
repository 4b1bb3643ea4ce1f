//! A dataset of sound files: those of one folder, or of several that are paired.

use alloc::{boxed::Box, format, string::String, vec::Vec};

use super::RateProbe;
use crate::{
    Result,
    dataset::Dataset,
    definition::{PerField, definition},
    file::FileArgument,
    format::{
        AudioChannels, Io, Reader, Reading,
        folder::{FileLabels, FolderOptions, Medium},
    },
    schema::FieldSchema,
};

/// Corpora have cover art, playlists and transcripts beside their sound.
const CLIPS: Medium = Medium {
    field: "audio",
    noun: "clip",
    passes_over: |ending| {
        "bmp ctm cue eaf gif jpeg jpg lab lrc m3u m3u8 md5 mid midi nfo phn png rttm sfv srt stm textgrid vtt webp wrd"
            .split(' ')
            .any(|other| other == ending)
    },
};

definition! {
    /// WAV, FLAC, MP3 and Ogg Vorbis files from a folder, from a zip archive, or in a list whose order is kept. It gives
    /// `audio` as `float32`, and `label` if there are labels. With a folder for each of several fields, files are paired by
    /// their paths without the extensions.
    pub struct FromAudio as "fromAudio" () {
        /// The samples a second that all clips are resampled to. Unset, they must all have the same.
        sample_rate: Option<usize> = None,
        /// With 1, a clip is the mean of its channels, in the shape `[time]`. With more, or `"stored"` for the file's own,
        /// it is `[channels, time]`.
        channels: AudioChannels = AudioChannels::Count(1),
        /// The names of the labels, in their order, as for `fromImages`.
        classes: Option<Vec<String>> = None,
        /// A name or a number for each file of a list, or an object of those whose keys are the files' names or stems.
        labels: Option<FileLabels> = None,
        /// Takes only this folder within the archive or the folder. An object sets it for each of some fields.
        folder: PerField<String> = None.into(),
        /// Whether to hold the files in memory, undecoded. Otherwise each batch reads its own.
        preload: bool = false,
    }
}

impl Reader for FromAudio {
    const FILES: FileArgument = FileArgument::Folder;

    fn open(self, io: Io) -> Reading<Dataset> {
        Box::pin(self.read(io))
    }
}

impl FromAudio {
    async fn read(self, mut io: Io) -> Result<Dataset> {
        let Self { sample_rate, channels, classes, labels, folder, preload } = &self;
        let collections = FolderOptions { classes, labels, folder, preload: *preload }.open(&mut io, &CLIPS).await?;
        let mut decodings = Vec::new();
        for clips in &collections.all {
            let mut probe = RateProbe::new(*sample_rate)?;
            if probe.needs_clips() {
                let name = |entry: usize| format!("\"{}\"", clips.folder.shown(&io.files, entry));
                clips.probe(&io, &mut |entry, file| probe.look(&name(entry), &file)).await?;
            }
            decodings.push(probe.finish(&clips.field, *channels)?);
        }
        collections.into_dataset(io, decodings, &[FieldSchema::raw(CLIPS.field)])
    }
}
