//! A dataset of image files, with classes from the names of their folders.

use alloc::{
    boxed::Box,
    collections::{BTreeMap, BTreeSet},
    string::String,
    sync::Arc,
    vec,
    vec::Vec,
};

use super::{
    DecodeImage,
    classes::{Tree, ancestors, folders, parent, refuse_splits},
};
use crate::{
    Error, Result,
    dataset::{Column, Dataset, FileSummary, Index, Table, Vocabulary, numbered},
    definition::definition,
    ensure, error,
    file::{Extent, FileArgument, Files, Listing},
    format::{
        Io, Reader, Reading,
        names::{composed, is_litter},
    },
    schema::FieldSchema,
    tensor::{Strings, Tensor},
};

/// Files with these endings are passed over. Any other is a sample, so that a photograph in a format that is not read
/// gives an error.
const NOT_IMAGES: &str = "7z aae avi bak bat cache cfg csv data db doc docx gz htm html ini ipynb js json jsonl lnk log lst m4v mat md mkv \
    mov mp3 mp4 names npy npz parquet pdf pickle pkl pt pth py rar rst rtf sh tar tgz tmp toml tsv txt url wav webm xls xlsx xml xmp yaml yml zip";

definition! {
    /// JPEG, PNG and WebP files, from a folder or in a list whose order is kept. It gives `image`, which is upright RGB of
    /// the shape `[height, width, 3]`, and `label`. It reads no file until a batch does.
    pub struct FromImages as "fromImages" () {
        /// The names of the labels. Each image then takes the nearest of its folders that is among them. Unset, they are
        /// the folders' names in the order of their bytes.
        classes: Option<Vec<String>> = None,
    }
}

impl Reader for FromImages {
    const FILES: FileArgument = FileArgument::Folder;

    fn open(self, io: Io) -> Reading<Dataset> {
        Box::pin(async move { read(io.into_files(), self.classes) })
    }
}

struct WholeFiles {
    files: Arc<Files>,
    /// Each row's file.
    order: Vec<usize>,
}

impl Index for WholeFiles {
    fn files(&self) -> &Arc<Files> {
        &self.files
    }

    fn extent(&self, row: u64) -> Result<Extent<'_>> {
        Ok(Extent { files: &self.files, file: self.order[row as usize], range: None })
    }
}

fn is_sample(path: &str, in_folder: bool) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
    // A list may lie anywhere, also below a hidden folder.
    !is_litter(if in_folder { path } else { name })
        && !NOT_IMAGES.split(' ').any(|other| other.eq_ignore_ascii_case(ending))
}

/// The folders of the `images`, and the other folders that the host has listed.
fn tree<'a>(images: &[&'a str], all_files: &'a Strings, subfolders: &'a Strings) -> Tree<'a> {
    let (mut with_images, mut used, mut unused) = (BTreeSet::new(), BTreeSet::new(), BTreeMap::new());
    with_images.extend(images.iter().map(|path| parent(path)));
    used.extend(with_images.iter().flat_map(|folder| ancestors(folder)));
    for path in
        subfolders.iter().chain(all_files.iter()).filter(|path| !used.contains(parent(path)) || path.ends_with('/'))
    {
        for folder in ancestors(path).filter(|folder| !used.contains(folder) && !is_litter(folder)) {
            let file: &mut Option<&str> = unused.entry(folder).or_default();
            *file = file.or((!path.ends_with('/') && !is_litter(path)).then_some(path));
        }
    }
    Tree { with_images, used, unused }
}

fn read(files: Arc<Files>, classes: Option<Vec<String>>) -> Result<Dataset> {
    let Listing { folder, subfolders, .. } = files.listing();
    let folder = folder.as_deref().map(composed);
    let is_named = (0..files.len()).all(|file| !files.path(file).is_empty());
    let path_or_name = |file| Some(files.path(file)).filter(|path| !path.is_empty()).unwrap_or(files.name(file));
    let all_paths = Strings::collect((0..files.len()).map(|file| composed(path_or_name(file))))?;
    let subfolders = Strings::collect(subfolders.iter().map(|path| [&composed(path), "/"].concat()))?;
    let classes: Option<Vec<String>> = classes.map(|names| names.iter().map(|name| composed(name).into()).collect());

    let mut order: Vec<_> = (0..files.len()).filter(|&file| is_sample(all_paths.get(file), folder.is_some())).collect();
    ensure!(!order.is_empty(), InvalidData, "{} has no images", folder.as_deref().unwrap_or("the list"));
    if folder.is_some() {
        order.sort_unstable_by_key(|&file| (all_paths.get(file), file));
    }
    let paths: Vec<_> = order.iter().map(|&file| all_paths.get(file)).collect();
    let given = classes.as_ref().map(|names| numbered(names.iter().map(String::as_str)));
    ensure!(
        given.as_ref().map(BTreeMap::len) == classes.as_ref().map(Vec::len),
        InvalidOption,
        "classes has a name twice"
    );
    let tree = tree(&paths, &all_paths, &subfolders);
    let in_folder = |error: Error| if let Some(folder) = &folder { error.in_file(&**folder) } else { error };
    let depth = match (&given, &folder) {
        (Some(_), _) => None,
        (None, Some(_)) => Some(tree.class_depth().map_err(in_folder)?),
        (None, None) => {
            refuse_splits(tree.with_images.iter().copied().filter(|path| !path.is_empty())).map(|()| None)?
        }
    };
    let is_flat = tree.used.is_empty();
    let class_of = |row: usize| {
        let (class, lack) = match (&given, depth) {
            (Some(given), _) => (
                folders(paths[row]).rev().chain(folder.as_deref()).find(|name| given.contains_key(name)),
                "none of its folders is among classes",
            ),
            (None, Some(depth)) => (
                folders(paths[row]).nth(depth).or(folder.as_deref().filter(|_| is_flat)),
                "it lies beside the classes' folders, not in one",
            ),
            (None, None) => (folders(paths[row]).next_back().or(Some("")), ""),
        };
        class.ok_or_else(|| error!(InvalidData, "{lack}").in_file(files.name(order[row])))
    };
    let names = (0..order.len()).map(class_of).collect::<Result<Vec<_>>>()?;
    let mut found = numbered(names.iter().copied());
    if let Some(depth) = depth.filter(|_| !is_flat) {
        let empty = tree.empty_classes(depth, &found).map_err(in_folder)?;
        found.extend(empty.into_iter().map(|name| (name, 0)));
    }
    let numbers: BTreeMap<&str, i32> = given.clone().unwrap_or_else(|| numbered(found.keys().copied()));
    let labels: Vec<_> = names.iter().map(|name| numbers[name]).collect();
    let classes = classes.clone().unwrap_or_else(|| numbers.keys().map(|&name| name.into()).collect());

    let summary = FileSummary::new(if is_named { &paths } else { &[""] }, &[], 1, 0);
    let summary = if let Some(folder) = &folder { summary.below(folder) } else { summary };
    let (len, names) = (order.len() as u64, Strings::collect(&paths)?);
    let image = Column::in_files(FieldSchema::raw("image"), len, Arc::new(WholeFiles { files: files.clone(), order }));
    let columns = vec![
        image.decoded_by(DecodeImage::new()),
        Column::new("label", Tensor::from_slice(&labels, &[labels.len()])?)?,
    ];
    let dataset = Dataset::from_table(Table::new(columns)?.with_file_names(names))?;
    Ok(dataset.read_from(summary).named_by(Vocabulary { classes, ..Vocabulary::default() }))
}
