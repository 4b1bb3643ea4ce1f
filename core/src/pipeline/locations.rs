//! The paths or URLs by which a pipeline names a reader's files.

use alloc::{string::String, vec::Vec};

use crate::{
    Result,
    definition::{Json, OptionValue, Path},
    ensure,
    file::{FileArgument, Listing},
};

/// Where a reader's files are.
pub enum Locations {
    /// All that lie below this folder.
    Folder(String),
    /// These, with what they stand for.
    Files(Vec<String>, Listing),
}

impl Locations {
    pub(super) fn read(argument: FileArgument, json: &Json, path: Path<'_>) -> Result<Self> {
        let (mut files, mut listing) = (Vec::new(), Listing::default());
        match (argument, json) {
            (FileArgument::Folder, Json::String(folder)) => return Ok(Self::Folder(folder.clone())),
            (FileArgument::One, _) => files.push(location(json, path)?),
            (FileArgument::List | FileArgument::Folder, _) if json.is_list() => {
                json.for_each(path, &mut |file, path| location(file, path).map(|file| files.push(file)))?;
            }
            (FileArgument::List | FileArgument::Folder, _) => files.push(location(json, path)?),
            (FileArgument::ByField, Json::Object(entries)) => {
                for (field, file) in entries {
                    files.push(location(file, Path::Key(&path, field))?);
                    listing.fields.push(field.clone());
                }
            }
            (FileArgument::ByField, _) => return Err(path.refusal(json, "an object with a file for each field")),
            (FileArgument::Subjects, _) => json.for_each(path, &mut |subject, path| {
                let Json::Object(entries) = subject else {
                    return Err(path.refusal(subject, "an object with a file for each field"));
                };
                let count = subject.get(COUNT).map(|count| u64::read(count, Path::Key(&path, COUNT))).transpose()?;
                let names: Vec<_> = entries.iter().map(|(name, _)| name.clone()).filter(|name| name != COUNT).collect();
                if listing.counts.is_empty() {
                    listing.fields.clone_from(&names);
                }
                let first = &listing.fields;
                let is_alike = names.len() == first.len() && first.iter().all(|name| names.contains(name));
                ensure!(is_alike, InvalidData, "{path} has the fields {names:?}, but the first has {first:?}");
                for name in first {
                    files.push(location(subject.get(name).unwrap_or(&Json::Null), Path::Key(&path, name))?);
                }
                listing.counts.push(count);
                Ok(())
            })?,
        }
        Ok(Self::Files(files, listing))
    }
}

fn location(json: &Json, path: Path<'_>) -> Result<String> {
    String::read(json, path).map_err(|_| path.refusal(json, "a path or a URL"))
}

/// The entry of a subject that is no field.
const COUNT: &str = "numSamples";
