//! A dataset of image files: those of one folder, or of several that are paired.

use alloc::{boxed::Box, string::String, vec::Vec};

use super::forms::{self, Form};
use crate::{
    Result,
    dataset::Dataset,
    definition::{PerField, definition},
    file::FileArgument,
    format::{
        Channels, Io, Reader, Reading,
        folder::{FileLabels, FolderOptions, Medium},
    },
    schema::{FieldSchema, VARIES},
    tensor::DType,
};

const IMAGES: Medium = Medium {
    field: "image",
    noun: "image",
    passes_over: |ending| "avi m4v mkv mov mp3 mp4 wav webm".split(' ').any(|other| other == ending),
};

definition! {
    /// Pictures from a folder, from a zip archive, or in a list whose order is kept. It gives `image`, which is upright and
    /// has the shape `[height, width, channels]`, and `label` if there are labels. With a folder for each of several
    /// fields, files are paired by their paths without the extensions.
    pub struct FromImages as "fromImages" () {
        /// The names of the labels, in their order. Without `labels`, each image takes the nearest of its folders that is
        /// among them. Unset, they are the names that occur, sorted.
        classes: Option<Vec<String>> = None,
        /// A name or a number for each file of a list, or an object of those whose keys are the files' names or stems.
        labels: Option<FileLabels> = None,
        /// 3 for RGB, 1 for grey, or `"stored"` for the files' own channels, type and palette indices. Unset, `image` and
        /// JPEGs are RGB, and other fields are as stored. An object sets it for each of some fields.
        channels: PerField<Channels> = None.into(),
        /// Takes only this folder within the archive or the folder. An object sets it for each of some fields.
        folder: PerField<String> = None.into(),
        /// Whether to hold the files in memory, undecoded. Otherwise each batch reads its own.
        preload: bool = false,
    }
}

impl Reader for FromImages {
    const FILES: FileArgument = FileArgument::Folder;

    fn open(self, io: Io) -> Reading<Dataset> {
        Box::pin(self.read(io))
    }
}

impl FromImages {
    async fn read(self, mut io: Io) -> Result<Dataset> {
        let Self { classes, labels, channels, folder, preload } = &self;
        let (fields, mut decodings) = (IMAGES.fields(&io.files), Vec::new());
        channels.check_names("channels", &fields)?;
        let collections = FolderOptions { classes, labels, folder, preload: *preload }.open(&mut io, &IMAGES).await?;
        for pictures in &collections.all {
            let (asked, mut found) = (channels.asked_for(&pictures.field, &fields), Vec::new());
            if forms::depends_on_files(&pictures.field, asked) {
                pictures.probe(&io, &mut |_, file| found.extend(Form::of(&file))).await?;
            }
            let (stored, decode) = forms::choose(&pictures.field, asked, &found);
            decodings.push((stored, decode.into()));
        }
        // Checkpoints know any images by these two fields, whatever their form and whether or not they have labels.
        let known =
            [FieldSchema::new("image", DType::Uint8, [VARIES, VARIES, 3]), FieldSchema::new("label", DType::Int32, [])];
        collections.into_dataset(io, decodings, &known)
    }
}
