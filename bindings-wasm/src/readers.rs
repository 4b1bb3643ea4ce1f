//! The readers, each waiting for JavaScript to bring it bytes.

use batchline_core::{
    definition::{Json, OptionValue},
    file::{self, FileArgument, FileNames, Files, FolderWalk, Listing, Place, Root},
    format::{Answer, Opening, Progress, Want},
    pipeline::AnyReader,
    tensor::Buffer,
};
use js_sys::Array;
use wasm_bindgen::prelude::*;

use crate::{
    dataset::NativeDataset,
    failure::Thrown,
    values::{json_of, list},
};

/// See [`FileNames`].
#[wasm_bindgen]
#[derive(Default)]
pub struct NativeNames(FileNames);

#[wasm_bindgen]
impl NativeNames {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    pub fn push(&mut self, name: &str, path: &str) -> Thrown<()> {
        Ok(self.0.push(name, path)?)
    }
}

/// A dataset's files. JavaScript knows them by `number`, and each by its place.
#[wasm_bindgen]
pub struct NativeFiles(pub(crate) Files);

#[wasm_bindgen]
impl NativeFiles {
    #[wasm_bindgen(constructor)]
    pub fn new(number: u32, names: NativeNames, gap_bytes: u32) -> Self {
        Self(Files::new(names.0, Place::Caller { number, gap_bytes: gap_bytes.into() }))
    }

    /// Says what the files stand for: see [`Listing`]. A subject with no count of its own has -1. A root is `null` for an
    /// archive, the count of a list's files, or a folder's `[name, fileCount, subfolders]`.
    #[wasm_bindgen(js_name = withListing)]
    pub fn with_listing(
        self,
        fields: Vec<String>,
        counts: &[f64],
        is_on_demand: bool,
        values: &Array,
        roots: &Array,
    ) -> Thrown<Self> {
        let counts = counts.iter().map(|&count| (count >= 0.0).then_some(count as u64)).collect();
        let values = values.iter().map(|own| json_of(&own)).collect::<Result<_, _>>()?;
        let root = |root: JsValue| match (root.as_f64(), root.dyn_ref::<Array>()) {
            (Some(count), _) => Root::List(count as usize),
            (_, Some(folder)) => Root::Folder {
                name: folder.get(0).as_string().unwrap_or_default(),
                file_count: folder.get(1).as_f64().unwrap_or_default() as usize,
                subfolders: folder
                    .get(2)
                    .unchecked_into::<Array>()
                    .iter()
                    .filter_map(|path| path.as_string())
                    .collect(),
            },
            _ => Root::Archive,
        };
        Ok(Self(self.0.with_listing(Listing {
            fields,
            counts,
            is_on_demand,
            values,
            roots: roots.iter().map(root).collect(),
        })))
    }
}

#[wasm_bindgen(js_name = expandBraces)]
pub fn expand_braces(pattern: &str) -> Thrown<Vec<String>> {
    Ok(file::expand_braces(pattern)?)
}

#[wasm_bindgen(js_name = namesAFile)]
pub fn names_a_file(text: &str) -> bool {
    file::names_a_file(text)
}

/// See [`FolderWalk`].
#[wasm_bindgen]
#[derive(Default)]
pub struct NativeWalk(FolderWalk);

#[wasm_bindgen]
impl NativeWalk {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    pub fn matching(pattern: &str) -> Option<Self> {
        FolderWalk::matching(pattern).map(Self)
    }

    pub fn top(&self) -> String {
        self.0.top().into()
    }

    #[wasm_bindgen(js_name = addFile)]
    pub fn add_file(&mut self, name: &str) {
        self.0.add_file(name);
    }

    #[wasm_bindgen(js_name = intoMatches)]
    pub fn into_matches(self) -> Thrown<Vec<String>> {
        Ok(self.0.into_matches()?)
    }

    #[wasm_bindgen(js_name = nextFolder)]
    pub fn next_folder(&mut self) -> Option<usize> {
        self.0.next_folder()
    }

    /// The prefix of the relative paths in that folder, if it is to be listed.
    pub fn enter(&mut self, identity: String) -> Option<String> {
        self.0.enter(identity).then(|| self.0.prefix().into())
    }

    #[wasm_bindgen(js_name = addFolder)]
    pub fn add_folder(&mut self, name: &str) -> bool {
        self.0.add_folder(name)
    }

    #[wasm_bindgen(js_name = intoSubfolders)]
    pub fn into_subfolders(self) -> Vec<String> {
        self.0.into_subfolders()
    }
}

/// A reader with its options.
#[wasm_bindgen]
pub struct NativeReader(AnyReader);

#[wasm_bindgen]
impl NativeReader {
    /// The names of the options of the reader `name` that take another dataset.
    #[wasm_bindgen(js_name = datasetOptions)]
    pub fn dataset_options(name: &str) -> Thrown<Vec<String>> {
        Ok(AnyReader::entry(name)?.spec.dataset_options().collect())
    }

    /// Each of `datasets` is the option of the same place in `keys`. It consumes those handles: give it copies.
    /// `host_options` are the names that JavaScript has taken for itself.
    #[wasm_bindgen(constructor)]
    pub fn new(
        name: &str,
        options: &JsValue,
        host_options: Vec<String>,
        keys: Vec<String>,
        datasets: Vec<NativeDataset>,
    ) -> Thrown<Self> {
        let mut options = json_of(options)?;
        if let Json::Object(entries) = &mut options {
            entries.extend(keys.into_iter().zip(datasets.iter().map(|dataset| dataset.0.write())));
        }
        Ok(Self(AnyReader::named(name, &options, &host_options)?))
    }

    /// How it takes its files, and what a pipeline calls them.
    #[wasm_bindgen(js_name = fileArgument)]
    pub fn file_argument(&self) -> JsValue {
        let form = match self.0.files {
            FileArgument::One => "one",
            FileArgument::List => "list",
            FileArgument::ByField => "byField",
            FileArgument::Folder => "folder",
            FileArgument::Subject => "subject",
            FileArgument::Subjects => "subjects",
        };
        list([form, self.0.files.key()])
    }

    pub fn open(self, files: NativeFiles) -> NativeOpening {
        NativeOpening(Opening::new(files.0, async |io| Ok(NativeDataset((self.0.open)(io).await?).into())))
    }
}

#[wasm_bindgen]
pub struct NativeOpening(pub(crate) Opening<JsValue>);

#[wasm_bindgen]
impl NativeOpening {
    /// Goes on with the answer to what it wanted. It gives its result, or what it wants next: `[file, willScan]` for a size,
    /// `[file, start, end]` for bytes, and `[]` for a pause.
    #[wasm_bindgen(unchecked_return_type = "object | number[]")]
    pub fn resume(&mut self, size: Option<f64>, bytes: Option<js_sys::Uint8Array>) -> Thrown<JsValue> {
        let mut read = bytes.as_ref().map(|bytes| Buffer::zeroed(bytes.length() as usize)).transpose()?;
        bytes.iter().zip(&mut read).for_each(|(bytes, read)| bytes.copy_to(read));
        Ok(match self.0.resume(read.map(Answer::Bytes).or(size.map(|size| Answer::Size(size as u64))))? {
            Progress::Done(result) => result,
            Progress::Wants(Want::Pause) => Array::new().into(),
            Progress::Wants(Want::Size { file, will_scan }) => list([JsValue::from(file), will_scan.into()]),
            Progress::Wants(Want::Bytes { file, range, .. }) => {
                list([file as f64, range.start as f64, range.end as f64])
            }
        })
    }
}
