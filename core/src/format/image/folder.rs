//! A dataset of image files, with classes from the names of their folders.

use alloc::{boxed::Box, collections::BTreeMap, string::String, sync::Arc, vec, vec::Vec};

use super::Decode;
use crate::{
    Result,
    dataset::{Column, Dataset, Index, Layout, Table, Vocabulary, numbered},
    ensure, error,
    file::{Extent, Files},
    format::{Io, Reader, names::is_litter},
    tensor::{Strings, Tensor},
};

/// Files with these endings are passed over. Any other is a sample, so that a photograph in a format that is not read
/// gives an error.
const NOT_IMAGES: &str = "7z aae avi bak bat cache cfg csv data db doc docx gz htm html ini ipynb js json jsonl lnk log lst m4v mat md mkv \
    mov mp3 mp4 names npy npz parquet pdf pickle pkl pt pth py rar rst rtf sh tar tgz tmp toml tsv txt url wav webm xls xlsx xml xmp yaml yml zip";

/// What the host knows about some image files.
#[derive(Clone, Debug, Default)]
pub struct ImageOptions {
    /// Each file's path, in Unicode's form NFC and with `/` between folders.
    pub paths: Strings,
    /// The name of the folder that the paths are relative to. `None` makes them a list, whose order is kept.
    pub folder: Option<String>,
    /// The names of the labels. By default, the folders' names in the order of their bytes.
    pub classes: Option<Vec<String>>,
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

fn folders(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.rsplit_once('/').into_iter().flat_map(|(folders, _)| folders.split('/'))
}

fn is_sample(path: &str, in_folder: bool) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
    // A list may lie anywhere, also below a hidden folder.
    !is_litter(if in_folder { path } else { name })
        && !NOT_IMAGES.split(' ').any(|other| other.eq_ignore_ascii_case(ending))
}

/// How deep the classes' folders lie: at the one level, down to the first images, whose names differ and are no splits.
fn class_depth(paths: &[&str]) -> Result<usize> {
    const SPLITS: [&str; 8] = ["train", "training", "val", "valid", "validation", "test", "testing", "dev"];
    let Some(depth) = paths.iter().filter_map(|path| folders(path).count().checked_sub(1)).min() else { return Ok(0) };
    let names = |depth: usize| numbered(paths.iter().filter_map(|path| folders(path).nth(depth)));
    let is_split = |name: &&str| SPLITS.iter().any(|split| split.eq_ignore_ascii_case(name));
    let levels = (0..=depth).map(|depth| (depth, names(depth))).filter(|(_, names)| names.len() > 1);
    let (splits, others): (Vec<_>, Vec<_>) = levels.partition(|(_, names)| names.keys().all(is_split));
    let deepest = paths.iter().max_by_key(|path| folders(path).count()).copied().unwrap_or_default();
    match others[..] {
        [(depth, _)] => Ok(depth),
        [] if splits.is_empty() || folders(deepest).count() == depth + 1 => Ok(depth),
        _ => Err(error!(InvalidData, "several of the folders in {deepest} could be its class: give classes")),
    }
}

/// Gives `image`, which is upright RGB of the shape [height, width, 3], and `label`. It reads no file until a batch does.
pub fn images(io: Io, ImageOptions { paths, folder, classes }: ImageOptions) -> Reader<Dataset> {
    Box::pin(async move {
        let mut order: Vec<_> = (0..paths.len()).filter(|&file| is_sample(paths.get(file), folder.is_some())).collect();
        ensure!(!order.is_empty(), InvalidData, "{} has no images", folder.as_deref().unwrap_or("the list"));
        if folder.is_some() {
            order.sort_unstable_by_key(|&file| (paths.get(file), file));
        }
        let paths: Vec<_> = order.iter().map(|&file| paths.get(file)).collect();
        let given = classes.as_ref().map(|names| numbered(names.iter().map(String::as_str)));
        ensure!(
            given.as_ref().map(BTreeMap::len) == classes.as_ref().map(Vec::len),
            InvalidOption,
            "classes has a name twice"
        );
        let depth = if folder.is_some() && given.is_none() { class_depth(&paths)? } else { 0 };
        let is_flat = paths.iter().all(|path| !path.contains('/'));
        let class_of = |row: usize| {
            let (class, lack) = match (&given, folder.as_deref()) {
                (Some(given), root) => (
                    folders(paths[row]).rev().chain(root).find(|name| given.contains_key(name)),
                    "none of its folders is among classes",
                ),
                (None, Some(root)) => (
                    folders(paths[row]).nth(depth).or(is_flat.then_some(root)),
                    "it lies beside the classes' folders, not in one",
                ),
                (None, None) => (folders(paths[row]).next_back().or(Some("")), ""),
            };
            class.ok_or_else(|| error!(InvalidData, "{lack}").in_file(io.files.name(order[row])))
        };
        let names = (0..order.len()).map(class_of).collect::<Result<Vec<_>>>()?;
        let found = || numbered(numbered(names.iter().copied()).keys().copied());
        let numbers: BTreeMap<&str, i32> = given.clone().unwrap_or_else(found);
        let labels: Vec<_> = names.iter().map(|name| numbers[name]).collect();
        let classes = classes.clone().unwrap_or_else(|| numbers.keys().map(|&name| name.into()).collect());

        let (len, names) = (order.len() as u64, Strings::collect(&paths)?);
        let image = Column::in_files(Layout::raw("image"), len, Arc::new(WholeFiles { files: io.into_files(), order }));
        let columns = vec![Decode::onto(image)?, Column::new("label", Tensor::from_slice(&labels, &[labels.len()])?)?];
        Ok(Dataset::from_table(Table::new(columns)?.with_names(names))?
            .named_by(Vocabulary { classes, ..Vocabulary::default() }))
    })
}
