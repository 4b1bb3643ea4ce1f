//! A dataset of built-in readers, methods and steps as data, which every host turns into the same batches.
//!
//! ```json
//! {
//!   "version": 1,
//!   "source": { "fromImages": { "files": "photos" } },
//!   "then": [{ "transform": { "fields": "image", "steps": [{ "resize": [224, 224] }] } }]
//! }
//! ```

mod locations;
mod methods;
mod readers;

use alloc::{format, string::String, vec::Vec};

pub use locations::{FolderLocation, Locations};
pub use methods::{METHODS, Method};
pub use readers::{AnyReader, READERS};

use crate::{
    Result,
    dataset::{Dataset, MixOptions, Scan},
    definition::{Definition, Entry, Json, OptionValue, Path, unknown_name},
    ensure, error,
};

/// The version of the JSON form that is written, and the newest that is read.
pub const VERSION: u64 = 1;

/// A source, and the methods that are called on it in turn.
pub struct Pipeline {
    source: Source,
    methods: Vec<Method>,
}

enum Source {
    Reader {
        name: &'static str,
        /// The entry that names its files.
        files: (&'static str, Json),
        options: Vec<(String, Json)>,
        /// Its options that are other datasets.
        inputs: Vec<(String, Pipeline)>,
    },
    Joined(&'static Join, Vec<Pipeline>),
    Mix(Vec<Pipeline>, MixOptions),
}

/// A function that makes one dataset of several, and its name.
type Join = (&'static str, fn(&[Dataset]) -> Result<Dataset>);

const JOINS: &[Join] = &[("concat", Dataset::concat), ("zip", Dataset::zip)];

/// The entry of a mix that lists its members.
const MIXED: &str = "datasets";

/// Opens a reader over some files, as only a host can.
pub type Open<'a> = &'a mut dyn FnMut(AnyReader, Locations) -> Result<Dataset>;

impl Pipeline {
    /// Reads its text. All that can be checked without the files is, and an error names the place.
    pub fn parse(text: &str) -> Result<Self> {
        Self::from_json(&Json::parse(text, "the pipeline")?)
    }

    /// Reads a source and its methods that a host has put together, and that so need no version.
    pub fn from_current(json: &Json) -> Result<Self> {
        Self::read_inner(json, Path::Root("the pipeline"))
    }

    fn from_json(json: &Json) -> Result<Self> {
        let root = Path::Root("the pipeline");
        let version = json.get("version").ok_or_else(|| root.refusal(json, "an object with a version and a source"))?;
        let version = u64::read(version, Path::Key(&root, "version"))?;
        ensure!(version > 0, InvalidOption, "the pipeline's version is 0, but versions count from 1");
        ensure!(
            version <= VERSION,
            InvalidOption,
            "the pipeline has version {version}, but this batchline reads only up to {VERSION}: upgrade it"
        );
        Self::read(json, root, &["version", "source", "then"])
    }

    fn read(json: &Json, path: Path<'_>, keys: &[&str]) -> Result<Self> {
        let Json::Object(entries) = json else { return Err(path.refusal(json, "an object with a source")) };
        if let Some((key, _)) = entries.iter().find(|(key, _)| !keys.contains(&&**key)) {
            return Err(unknown_name(path, "key", key, &keys.iter().map(|&key| key.into()).collect::<Vec<_>>()));
        }
        let source = json.get("source").ok_or_else(|| error!(InvalidOption, "{path} needs a source"))?;
        let (source, mut methods) = (Source::read(source, Path::Key(&path, "source"))?, Vec::new());
        json.get("then").unwrap_or(&Json::List(Vec::new())).for_each(
            Path::Key(&path, "then"),
            &mut |method, path| {
                let (name, options) = method.as_named(path, "an object with one method")?;
                methods.push(Entry::find(METHODS, name, "method", path)?.make(options, Path::Key(&path, name))?);
                Ok(())
            },
        )?;
        Ok(Self { source, methods })
    }

    fn read_inner(json: &Json, path: Path<'_>) -> Result<Self> {
        Self::read(json, path, &["source", "then"])
    }

    /// Its JSON, which leaves out options that have their defaults. Format that with `{:#}` for people to read.
    pub fn to_json(&self) -> Json {
        Json::Object([("version".into(), VERSION.write())].into_iter().chain(self.entries()).collect())
    }

    fn entries(&self) -> Vec<(String, Json)> {
        let inner = |pipeline: &Self| Json::Object(pipeline.entries());
        let source = match &self.source {
            Source::Joined((name, _), parts) => Json::named(name, Json::List(parts.iter().map(inner).collect())),
            Source::Mix(parts, options) => {
                let parts = (MIXED.into(), Json::List(parts.iter().map(inner).collect()));
                Json::named(
                    "mix",
                    Json::Object([parts].into_iter().chain(MixOptions::SPEC.entries(options.values())).collect()),
                )
            }
            Source::Reader { name, files: (key, files), options, inputs } => {
                let inputs = inputs.iter().map(|(key, input)| (key.clone(), inner(input)));
                Json::named(
                    name,
                    Json::Object(
                        [((*key).into(), files.clone())].into_iter().chain(options.clone()).chain(inputs).collect(),
                    ),
                )
            }
        };
        let then = (!self.methods.is_empty())
            .then(|| ("then".into(), Json::List(self.methods.iter().map(Method::to_json).collect())));
        [("source".into(), source)].into_iter().chain(then).collect()
    }

    /// Makes its dataset, on a host that can wait for files.
    pub fn build(&self, open: Open<'_>, scan: Scan<'_>) -> Result<Dataset> {
        self.build_at("", open, scan)
    }

    /// `place` is where it stands within the whole, as the start of a path.
    fn build_at(&self, place: &str, open: Open<'_>, scan: Scan<'_>) -> Result<Dataset> {
        let mut build_all = |parts: &[Self], list: &str| {
            let build = |(at, part): (usize, &Self)| part.build_at(&format!("{place}source.{list}[{at}]."), open, scan);
            parts.iter().enumerate().map(build).collect::<Result<Vec<_>>>()
        };
        let source = match &self.source {
            Source::Joined((name, join), parts) => join(&build_all(parts, name)?)?,
            Source::Mix(parts, options) => Dataset::mix(&build_all(parts, &format!("mix.{MIXED}"))?, options)?,
            Source::Reader { name, files: (key, files), options, inputs } => {
                let mut options = options.clone();
                for (key, input) in inputs {
                    options.push((
                        key.clone(),
                        input.build_at(&format!("{place}source.{name}.{key}."), open, scan)?.write(),
                    ));
                }
                let reader = AnyReader::named(name, &Json::Object(options), &[])?;
                let locations = Locations::read(reader.files, files, Path::Root(key))?;
                open(reader, locations)?
            }
        };
        self.methods.iter().enumerate().try_fold(source, |dataset, (at, method)| {
            method.apply(&dataset, scan).map_err(|error| error.within(format_args!("{place}then[{at}]")))
        })
    }
}

impl Source {
    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        let (name, given) = json.as_named(path, "an object with one reader, or with concat, zip or mix")?;
        let own = Path::Key(&path, name);
        let read_all = |list: &Json, path: Path<'_>| {
            let mut parts = Vec::new();
            list.for_each(path, &mut |part, path| Pipeline::read_inner(part, path).map(|part| parts.push(part)))
                .map(|()| parts)
        };
        if let Some(join) = JOINS.iter().find(|(known, _)| *known == name) {
            return Ok(Self::Joined(join, read_all(given, own)?));
        }
        if name == "mix" {
            let (Json::Object(entries), Some(parts)) = (given, given.get(MIXED)) else {
                return Err(own.refusal(given, "an object with its datasets and their weights"));
            };
            let options = Json::Object(entries.iter().filter(|(key, _)| key != MIXED).cloned().collect());
            return Ok(Self::Mix(read_all(parts, Path::Key(&own, MIXED))?, MixOptions::read(&options, own)?));
        }
        let entry = Entry::find(READERS, name, "reader", path)?;
        let Json::Object(given) = given else {
            return Err(own.refusal(given, "an object with its files and its options"));
        };

        let (mut options, mut inputs, mut files) = (Vec::new(), Vec::new(), Vec::new());
        for (key, value) in given {
            match &**key {
                "file" | "files" | "subjects" => files.push((&**key, value)),
                _ if entry.spec.dataset_options().any(|option| option == *key) => {
                    inputs.push((key.clone(), Pipeline::read_inner(value, Path::Key(&own, key))?))
                }
                _ => options.push((key.clone(), value.clone())),
            }
        }
        let reader = entry.make(&Json::Object(options), own)?;
        let key = reader.files.key();
        let (&[(found, files)], true) = (&files[..], files.iter().all(|(found, _)| *found == key)) else {
            return Err(error!(InvalidOption, "{own} needs its files under the key \"{key}\""));
        };
        Locations::read(reader.files, files, Path::Key(&own, found))?;
        Ok(Self::Reader { name: entry.spec.name, files: (key, files.clone()), options: reader.options, inputs })
    }
}
