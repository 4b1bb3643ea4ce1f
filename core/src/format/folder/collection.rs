//! The files that make one field of a dataset, such as a folder's pictures, and their labels.

use alloc::{string::String, sync::Arc, vec::Vec};

use super::{FileLabels, Folder, classes, labels::Labelled, pairs};
use crate::{
    Result,
    dataset::{Column, Dataset, FileSummary, Table, Vocabulary, numbered},
    definition::PerField,
    ensure,
    file::Files,
    format::{
        Io,
        names::{composed, is_litter},
        to_probe,
    },
    schema::FieldSchema,
    step::Step,
    tensor::Buffer,
};

/// Files with these endings are never samples.
const NO_MEDIA: &str = "7z aae bak bat cache cfg csv data db doc docx gz htm html ini ipynb js json jsonl lnk log lst mat md \
    names npy npz parquet pdf pickle pkl pt pth py rar rst rtf sh tar tgz tmp toml tsv txt url xls xlsx xml xmp yaml yml zip";

/// What a reader looks for in a folder.
pub(in crate::format) struct Medium {
    /// The field that its files become, unless the user names some.
    pub field: &'static str,
    /// What messages call one of them.
    pub noun: &'static str,
    /// Whether a file with this ending, in lower case, is passed over too. Any other is a sample, so that one in a format that
    /// is not read gives an error.
    pub passes_over: fn(&str) -> bool,
}

/// The files of one field.
pub(in crate::format) struct Collection {
    pub field: Arc<str>,
    pub folder: Folder,
    /// The folder's entry for each sample.
    pub entries: Vec<usize>,
    pub noun: &'static str,
}

/// The options that all readers of folders have.
pub(in crate::format) struct FolderOptions<'a> {
    pub classes: &'a Option<Vec<String>>,
    pub labels: &'a Option<FileLabels>,
    pub folder: &'a PerField<String>,
    pub preload: bool,
}

/// The files of all fields, in one order.
pub(in crate::format) struct Collections {
    pub all: Vec<Collection>,
    labelled: Option<Labelled>,
}

fn is_sample<'a>(path: &'a str, in_folder: bool, is_wanted: impl FnOnce(&'a str) -> bool) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
    // A list may lie anywhere, also below a hidden folder.
    !is_litter(if in_folder { path } else { name }) && ((ending.is_empty() && !in_folder) || is_wanted(ending))
}

impl Collection {
    /// A folder's are sorted, and a list's keep their order.
    fn of(field: Arc<str>, folder: Folder, medium: &Medium, files: &Files) -> Result<Self> {
        let path = |entry: usize| folder.paths.get(entry);
        // Neighbours nearly always have one ending, so the last verdict is kept.
        let mut last = ("", !(medium.passes_over)(""));
        let mut is_wanted = |ending| {
            if last.0 != ending {
                let own = str::to_ascii_lowercase(ending);
                last = (ending, !NO_MEDIA.split(' ').any(|other| other == own) && !(medium.passes_over)(&own));
            }
            last.1
        };
        let mut entries: Vec<_> = (0..folder.paths.len())
            .filter(|&entry| is_sample(path(entry), folder.name.is_some(), &mut is_wanted))
            .collect();
        ensure!(
            !entries.is_empty(),
            InvalidData,
            "{} has no {}s",
            folder.name.as_deref().unwrap_or("the list"),
            medium.noun
        );
        if folder.name.is_some() {
            entries.sort_unstable_by_key(|&entry| (path(entry), entry));
        }
        folder.check(files, &entries).map(|()| Self { field, folder, entries, noun: medium.noun })
    }

    /// Each sample's.
    pub fn paths(&self) -> Vec<&str> {
        self.entries.iter().map(|&entry| self.folder.paths.get(entry)).collect()
    }

    /// Calls `look` with the entries and the contents of a few of them. One that cannot be unpacked fails when its batch comes.
    pub async fn probe(&self, io: &Io, look: &mut dyn FnMut(usize, Buffer)) -> Result<()> {
        for entry in to_probe(self.entries.len()).map(|at| self.entries[at]) {
            match self.folder.read(io, entry).await {
                Ok(file) => look(entry, file),
                Err(error) if error.kind().is_skippable() => {}
                Err(error) => return Err(self.folder.blame(&io.files, entry, error)),
            }
        }
        Ok(())
    }
}

impl Medium {
    /// The fields that a reader of these files gives, apart from the label.
    pub fn fields(&self, files: &Files) -> Vec<Arc<str>> {
        let named = &files.listing().fields;
        named.iter().map(|field| (**field).into()).chain(named.is_empty().then(|| self.field.into())).collect()
    }
}

impl FolderOptions<'_> {
    pub async fn open(&self, io: &mut Io, medium: &Medium) -> Result<Collections> {
        let (fields, is_paired, mut all) =
            (medium.fields(&io.files), !io.files.listing().fields.is_empty(), Vec::new());
        self.folder.check_names("folder", &fields)?;
        for (field, folder) in fields.into_iter().zip(Folder::open_all(io, self.preload).await?) {
            let inner = self.folder.by_name(&field).or(self.folder.all.as_ref());
            all.push(Collection::of(field, folder.narrowed(inner.map(String::as_str))?, medium, &io.files)?);
        }
        if is_paired {
            pairs::line_up(&mut all, &io.files)?;
        }
        let labelled = self.labelled(&all[0], is_paired, &io.files)?;
        for Collection { folder, entries, .. } in all.iter().filter(|_| self.preload) {
            folder.hold(io, entries).await?;
        }
        Ok(Collections { all, labelled })
    }

    fn labelled(&self, collection: &Collection, is_paired: bool, files: &Files) -> Result<Option<Labelled>> {
        let classes: Option<Vec<String>> =
            self.classes.as_ref().map(|names| names.iter().map(|name| composed(name).into()).collect());
        let is_distinct = |names: &Vec<String>| numbered(names.iter().map(String::as_str)).len() == names.len();
        ensure!(classes.as_ref().is_none_or(is_distinct), InvalidOption, "classes has a name twice");
        match &self.labels {
            Some(labels) => labels.for_each_of(collection, classes, files).map(Some),
            // The folders within paired folders are as often cities or patients as they are classes.
            None if is_paired && classes.is_none() => classes::refuse_splits_among(collection).map(|()| None),
            None => {
                // One folder beside a table holds files whose labels are in that table, and is no class.
                let is_table = |path: &str| {
                    !path.contains('/')
                        && [".csv", ".tsv"].iter().any(|ending| path.to_ascii_lowercase().ends_with(ending))
                };
                let may_be_flat = classes.is_none() && collection.folder.paths.iter().any(is_table);
                Ok(classes::by_folders(collection, classes, files)?
                    .filter(|found| !may_be_flat || found.classes.len() > 1))
            }
        }
    }
}

impl Collections {
    /// `decodings` says how each field is stored and decoded. Checkpoints know the dataset by the fields `known`.
    pub fn into_dataset(self, io: Io, decodings: Vec<(FieldSchema, Step)>, known: &[FieldSchema]) -> Result<Dataset> {
        let Self { all, labelled } = self;
        let (files, mut columns, mut vocabulary) = (io.into_files(), Vec::new(), Vocabulary::default());
        for (Collection { folder, entries, .. }, (stored, decode)) in all.iter().zip(decodings) {
            columns.push(folder.column(stored, entries, &files)?.decoded_by(decode));
        }
        if let Some(Labelled { labels, classes }) = labelled {
            columns.push(Column::new("label", labels)?);
            (vocabulary.classes, vocabulary.label_field) = (classes, Some("label".into()));
        }
        let (paths, folder) = (all[0].paths(), &all[0].folder);
        let table = Table::new(columns)?.known_by(known).with_file_names(folder.paths.clone(), &all[0].entries);
        let summary = FileSummary::new(if folder.is_named { &paths } else { &[""] }, &[], 1, 0);
        let summary = if let Some(name) = &folder.name { summary.below(name) } else { summary };
        Ok(Dataset::from_table(table)?.read_from(summary).named_by(vocabulary))
    }
}
