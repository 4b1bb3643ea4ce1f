//! Finds the files that a Rust program or a pipeline names for a reader.

use std::path::{Path, PathBuf};

use batchline_core::{Result, definition::Json, error, file::Files, pipeline::Locations};

use crate::{
    folders::{all_matching, files_of_locations},
    storage::files_at,
};

/// Where a reader's files are: a path or a pattern, a list of those, or a list of `(field, path)`. A patch queue takes a
/// list of the last kind for each subject.
pub trait Location {
    /// The same as a pipeline has it.
    fn to_json(&self) -> Result<Json>;
}

impl Location for Path {
    fn to_json(&self) -> Result<Json> {
        let refusal = || error!(InvalidOption, "the path is not UTF-8").in_file(self.display().to_string());
        self.to_str().map(|path| Json::String(path.into())).ok_or_else(refusal)
    }
}

impl<T: Location> Location for [T] {
    fn to_json(&self) -> Result<Json> {
        self.iter().map(T::to_json).collect::<Result<_>>().map(Json::List)
    }
}

impl<T: Location> Location for [(&str, T)] {
    fn to_json(&self) -> Result<Json> {
        self.iter().map(|(field, own)| Ok(((*field).into(), own.to_json()?))).collect::<Result<_>>().map(Json::Object)
    }
}

macro_rules! like {
    ($([$($generics:tt)*] $type:ty as $other:ty;)+) => {$(
        impl<$($generics)*> Location for $type where $other: Location {
            fn to_json(&self) -> Result<Json> {
                AsRef::<$other>::as_ref(self).to_json()
            }
        }
    )+};
}

like! {
    [] str as Path;
    [] String as Path;
    [] PathBuf as Path;
    [T] Vec<T> as [T];
    [T, const N: usize] [T; N] as [T];
}

impl<T: Location + ?Sized> Location for &T {
    fn to_json(&self) -> Result<Json> {
        T::to_json(self)
    }
}

pub(crate) fn files_named(locations: Locations) -> Result<Files> {
    locations.all().into_iter().try_for_each(|location| refuse_url(location))?;
    Ok(match locations {
        Locations::Files(paths, listing) => files_at(&paths)?.with_listing(listing),
        Locations::Patterns(patterns) => files_at(&all_matching(&patterns)?)?,
        Locations::ByField(fields) => {
            let (mut paths, mut names) = (Vec::new(), Vec::new());
            for (name, patterns) in fields {
                paths.extend(all_matching(&patterns)?);
                names.resize(paths.len(), name);
            }
            files_at(&paths)?.with_fields(names)
        }
        Locations::Folders { folders, fields } => files_of_locations(&folders, fields)?,
    })
}

/// The error leaves out its password and its query, which may be secrets.
fn refuse_url(location: &str) -> Result<()> {
    let is_scheme = |text: &str| {
        text.len() > 1 && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-.".contains(letter))
    };
    let Some((scheme, rest)) = location.split_once("://").filter(|(scheme, _)| is_scheme(scheme)) else {
        return Ok(());
    };
    let (host, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let (host, path) = (host.rsplit('@').next().unwrap_or(host), path.split(['?', '#']).next().unwrap_or(path));
    let refusal = error!(InvalidOption, "this library reads no URL: download the file, and give its path");
    Err(refusal.in_file(format!("{scheme}://{host}{path}")))
}
