//! The paths or URLs by which a pipeline names a reader's files.

use alloc::{string::String, vec::Vec};

use crate::{
    Result,
    definition::{Json, OptionValue, Path},
    ensure,
    file::{FileArgument, Listing, names_a_file},
};

/// The entry of a subject that is no field.
const COUNT: &str = "numSamples";

/// Where a reader's files are.
pub enum Locations {
    /// These, with what they stand for.
    Files(Vec<String>, Listing),
    /// Those that each of these names or patterns stands for.
    Patterns(Vec<String>),
    /// The same for each of some fields.
    ByField(Vec<(String, Vec<String>)>),
    /// Those of each of these in turn. If there are `fields`, each has one.
    Folders {
        /// At least one.
        folders: Vec<FolderLocation>,
        /// It may be empty.
        fields: Vec<String>,
    },
}

/// What stands where a reader takes a folder.
pub enum FolderLocation {
    /// A folder, a zip archive or a pattern.
    One(String),
    /// Names or patterns.
    List(Vec<String>),
}

impl FolderLocation {
    fn all(&self) -> &[String] {
        match self {
            Self::One(only) => core::slice::from_ref(only),
            Self::List(all) => all,
        }
    }
}

fn location(json: &Json, path: Path<'_>) -> Result<String> {
    String::read(json, path).map_err(|_| path.refusal(json, "a path or a URL"))
}

fn list(json: &Json, path: Path<'_>) -> Result<Vec<String>> {
    let mut files = Vec::new();
    json.for_each(path, &mut |file, path| location(file, path).map(|file| files.push(file)))?;
    Ok(files)
}

fn folder(json: &Json, path: Path<'_>) -> Result<FolderLocation> {
    if json.is_list() {
        list(json, path).map(FolderLocation::List)
    } else {
        location(json, path).map(FolderLocation::One)
    }
}

/// The value of each entry of an object, and the keys.
fn by_field<T>(json: &Json, path: Path<'_>, read: fn(&Json, Path<'_>) -> Result<T>) -> Result<(Vec<T>, Vec<String>)> {
    let Json::Object(entries) = json else { return Err(path.refusal(json, "an object with a file for each field")) };
    entries.iter().map(|(field, given)| Ok((read(given, Path::Key(&path, field))?, field.clone()))).collect()
}

/// Adds a subject. The first one shows which fields are files, and which are plain values.
fn add_subject(subject: &Json, path: Path<'_>, files: &mut Vec<String>, listing: &mut Listing) -> Result<()> {
    let Json::Object(entries) = subject else {
        return Err(path.refusal(subject, "an object with a file for each field"));
    };
    let entries = || entries.iter().filter(|(name, _)| name != COUNT);
    if listing.counts.is_empty() {
        let is_file = |given: &Json| {
            matches!(given, Json::Foreign(..)) || matches!(given, Json::String(text) if names_a_file(text))
        };
        listing.fields.extend(entries().filter(|(_, given)| is_file(given)).map(|(name, _)| name.clone()));
    }
    for name in &listing.fields {
        ensure!(subject.get(name).is_some(), InvalidData, "{path} has no \"{name}\", but the first has");
        files.push(location(subject.get(name).unwrap_or(&Json::Null), Path::Key(&path, name))?);
    }
    listing.values.push(Json::Object(entries().filter(|(name, _)| !listing.fields.contains(name)).cloned().collect()));
    listing.counts.push(subject.get(COUNT).map(|count| u64::read(count, Path::Key(&path, COUNT))).transpose()?);
    Ok(())
}

impl Locations {
    /// Every path, URL or pattern.
    pub fn all(&self) -> Vec<&String> {
        match self {
            Self::Files(all, _) | Self::Patterns(all) => all.iter().collect(),
            Self::ByField(fields) => fields.iter().flat_map(|(_, all)| all).collect(),
            Self::Folders { folders, .. } => folders.iter().flat_map(FolderLocation::all).collect(),
        }
    }

    /// What `json` names, for a reader that takes its files as `argument` says. Errors call it `path`.
    pub fn read(argument: FileArgument, json: &Json, path: Path<'_>) -> Result<Self> {
        let (mut files, mut listing) = (Vec::new(), Listing::default());
        match argument {
            FileArgument::One => files.push(location(json, path)?),
            FileArgument::List if json.is_list() => return list(json, path).map(Self::Patterns),
            FileArgument::List => return Ok(Self::Patterns([location(json, path)?].into())),
            FileArgument::Folder if matches!(json, Json::Object(_)) => {
                return by_field(json, path, folder).map(|(folders, fields)| Self::Folders { folders, fields });
            }
            FileArgument::Folder => {
                return Ok(Self::Folders { folders: [folder(json, path)?].into(), fields: Vec::new() });
            }
            FileArgument::ByField => {
                let (all, fields) = by_field(json, path, folder)?;
                return Ok(Self::ByField(fields.into_iter().zip(all.iter().map(|own| own.all().into())).collect()));
            }
            FileArgument::Subject => add_subject(json, path, &mut files, &mut listing)?,
            FileArgument::Subjects => {
                json.for_each(path, &mut |subject, path| add_subject(subject, path, &mut files, &mut listing))?
            }
        }
        Ok(Self::Files(files, listing))
    }
}
