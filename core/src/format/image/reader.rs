//! A dataset of image files: those of one folder, or of several that are paired.

use alloc::{boxed::Box, string::String, sync::Arc, vec::Vec};

use super::{
    FileLabels, classes,
    forms::{self, Form},
    labels::Labelled,
    pairs,
};
use crate::{
    Result,
    dataset::{Column, Dataset, FileSummary, Table, Vocabulary, numbered},
    definition::{PerField, definition},
    ensure,
    file::{FileArgument, Files},
    format::{
        Channels, Io, Reader, Reading,
        folder::Folder,
        names::{composed, is_litter},
    },
    schema::{FieldSchema, VARIES},
    tensor::DType,
};

/// Files with these endings are passed over. Any other is a sample, so that a photograph in a format that is not read
/// gives an error.
const NOT_IMAGES: &str = "7z aae avi bak bat cache cfg csv data db doc docx gz htm html ini ipynb js json jsonl lnk log lst m4v mat md mkv \
    mov mp3 mp4 names npy npz parquet pdf pickle pkl pt pth py rar rst rtf sh tar tgz tmp toml tsv txt url wav webm xls xlsx xml xmp yaml yml zip";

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

/// The files of one field.
pub(super) struct Pictures {
    pub field: Arc<str>,
    pub folder: Folder,
    /// The folder's entry for each sample.
    pub entries: Vec<usize>,
}

fn is_sample<'a>(path: &'a str, in_folder: bool, is_image: impl FnOnce(&'a str) -> bool) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
    // A list may lie anywhere, also below a hidden folder.
    !is_litter(if in_folder { path } else { name }) && is_image(ending)
}

impl Pictures {
    /// A folder's are sorted, and a list's keep their order.
    fn of(field: Arc<str>, folder: Folder, files: &Files) -> Result<Self> {
        let path = |entry: usize| folder.paths.get(entry);
        // Neighbours nearly always have one ending, so the last verdict is kept.
        let mut last = ("", true);
        let mut is_image = |ending| {
            if last.0 != ending {
                last = (ending, !NOT_IMAGES.split(' ').any(|other| other.eq_ignore_ascii_case(ending)));
            }
            last.1
        };
        let mut entries: Vec<_> = (0..folder.paths.len())
            .filter(|&entry| is_sample(path(entry), folder.name.is_some(), &mut is_image))
            .collect();
        ensure!(!entries.is_empty(), InvalidData, "{} has no images", folder.name.as_deref().unwrap_or("the list"));
        if folder.name.is_some() {
            entries.sort_unstable_by_key(|&entry| (path(entry), entry));
        }
        folder.check(files, &entries).map(|()| Self { field, folder, entries })
    }

    /// Each sample's.
    pub fn paths(&self) -> Vec<&str> {
        self.entries.iter().map(|&entry| self.folder.paths.get(entry)).collect()
    }

    /// The forms of a few of them. A damaged file has no say, and fails when its batch comes.
    async fn probe(&self, io: &Io) -> Result<Vec<Form>> {
        let mut found = Vec::new();
        for at in forms::to_probe(self.entries.len()) {
            match self.folder.read(io, self.entries[at]).await {
                Err(error) if !error.kind().is_skippable() => {
                    return Err(self.folder.blame(&io.files, self.entries[at], error));
                }
                file => found.extend(file.ok().and_then(|file| Form::of(&file))),
            }
        }
        Ok(found)
    }
}

impl FromImages {
    async fn read(self, mut io: Io) -> Result<Dataset> {
        let mut fields: Vec<Arc<str>> = io.files.listing().fields.iter().map(|field| (**field).into()).collect();
        let is_paired = !fields.is_empty();
        fields.extend((!is_paired).then(|| "image".into()));
        self.channels.check_names("channels", &fields).and(self.folder.check_names("folder", &fields))?;
        let mut all = Vec::new();
        for (field, folder) in fields.iter().zip(Folder::open_all(&mut io, self.preload).await?) {
            let inner = self.folder.by_name(field).or(self.folder.all.as_ref());
            all.push(Pictures::of(field.clone(), folder.narrowed(inner.map(String::as_str))?, &io.files)?);
        }
        if is_paired {
            pairs::line_up(&mut all, &io.files)?;
        }
        let (labelled, mut decodings) = (self.labelled(&all[0], is_paired, &io.files)?, Vec::new());
        for pictures in &all {
            if self.preload {
                pictures.folder.hold(&mut io, &pictures.entries).await?;
            }
            let asked = self.channels.asked_for(&pictures.field, &fields);
            let found =
                if forms::depends_on_files(&pictures.field, asked) { pictures.probe(&io).await? } else { Vec::new() };
            decodings.push(forms::choose(&pictures.field, asked, &found));
        }
        let (files, mut columns, mut vocabulary) = (io.into_files(), Vec::new(), Vocabulary::default());
        for (Pictures { folder, entries, .. }, (stored, decode)) in all.iter().zip(decodings) {
            columns.push(folder.column(stored, entries, &files)?.decoded_by(decode));
        }
        if let Some(Labelled { labels, classes }) = labelled {
            columns.push(Column::new("label", labels)?);
            (vocabulary.classes, vocabulary.label_field) = (classes, Some("label".into()));
        }
        // Checkpoints know any images by these two fields, whatever their form and whether or not they have labels.
        let known =
            [FieldSchema::new("image", DType::Uint8, [VARIES, VARIES, 3]), FieldSchema::new("label", DType::Int32, [])];
        let (paths, folder) = (all[0].paths(), &all[0].folder);
        let table = Table::new(columns)?.known_by(&known).with_file_names(folder.paths.clone(), &all[0].entries);
        let summary = FileSummary::new(if folder.is_named { &paths } else { &[""] }, &[], 1, 0);
        let summary = if let Some(name) = &folder.name { summary.below(name) } else { summary };
        Ok(Dataset::from_table(table)?.read_from(summary).named_by(vocabulary))
    }

    fn labelled(&self, pictures: &Pictures, is_paired: bool, files: &Files) -> Result<Option<Labelled>> {
        let classes: Option<Vec<String>> =
            self.classes.as_ref().map(|names| names.iter().map(|name| composed(name).into()).collect());
        let is_distinct = |names: &Vec<String>| numbered(names.iter().map(String::as_str)).len() == names.len();
        ensure!(classes.as_ref().is_none_or(is_distinct), InvalidOption, "classes has a name twice");
        match &self.labels {
            Some(labels) => labels.for_each_of(pictures, classes, files).map(Some),
            // The folders within paired folders are as often cities or patients as they are classes.
            None if is_paired && classes.is_none() => classes::refuse_splits_among(pictures).map(|()| None),
            None => {
                // One folder beside a table holds pictures whose labels are in that table, and is no class.
                let is_table = |path: &str| {
                    !path.contains('/')
                        && [".csv", ".tsv"].iter().any(|ending| path.to_ascii_lowercase().ends_with(ending))
                };
                let may_be_flat = classes.is_none() && pictures.folder.paths.iter().any(is_table);
                Ok(classes::by_folders(pictures, classes, files)?
                    .filter(|found| !may_be_flat || found.classes.len() > 1))
            }
        }
    }
}
