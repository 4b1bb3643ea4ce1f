//! Lists folders on disk, for the core's walk, and expands patterns.

use std::{
    ffi::OsStr,
    fs, io,
    path::{Path, PathBuf},
};

use batchline_core::{
    Result, error,
    file::{Files, FolderWalk, Listing, Root, expand_braces},
    pipeline::FolderLocation,
};

use crate::{
    os::slashed,
    storage::{FileList, Listed, absolute},
};

/// Calls `on_file` with the path and the name of each file that `walk` comes to below `top`.
fn walk_through(
    top: &Path,
    walk: &mut FolderWalk,
    mut on_file: impl FnMut(&mut FolderWalk, PathBuf, &OsStr) -> Result<()>,
) -> Result<()> {
    let mut folders = vec![top.to_owned()];
    while let Some(number) = walk.next_folder() {
        let folder = folders[number].clone();
        let unreadable = |cause: io::Error| error!(Io, "{cause}").in_file(folder.display().to_string());
        if !walk.enter(folder.canonicalize().map_err(unreadable)?.display().to_string()) {
            continue;
        }
        for entry in fs::read_dir(&folder).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let (path, name, kind) = (entry.path(), entry.file_name(), entry.file_type().map_err(unreadable)?);
            if !(kind.is_dir() || (kind.is_symlink() && path.is_dir())) {
                on_file(walk, path, &name)?;
            } else if walk.add_folder(&name.to_string_lossy()) {
                folders.push(path);
            }
        }
    }
    Ok(())
}

/// The paths that `pattern` stands for, such as `shard-{000..123}.tar` or `data/*.tar`. A file that has the very name wins.
pub fn paths_matching(pattern: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
    let pattern = pattern.as_ref();
    if pattern.to_str().is_none_or(|text| !text.contains(['{', '*'])) || pattern.exists() {
        return Ok(vec![pattern.into()]);
    }
    let mut paths = Vec::new();
    for name in expand_braces(&slashed(pattern))? {
        match FolderWalk::matching(&name).filter(|_| !Path::new(&name).exists()) {
            None => paths.push(name.into()),
            Some(mut walk) => {
                walk_through(&PathBuf::from(walk.top()), &mut walk, |walk, _, name| {
                    walk.add_file(&name.to_string_lossy());
                    Ok(())
                })?;
                paths.extend(walk.into_matches()?.into_iter().map(PathBuf::from));
            }
        }
    }
    Ok(paths)
}

/// The same for each of `patterns` in turn.
pub(crate) fn all_matching(patterns: &[String]) -> Result<Vec<PathBuf>> {
    Ok(patterns.iter().map(paths_matching).collect::<Result<Vec<_>>>()?.concat())
}

/// The files of one or more roots.
#[derive(Default)]
struct Found {
    files: FileList,
    roots: Vec<Root>,
}

impl Found {
    fn add_files(&mut self, files: Vec<PathBuf>, root: Root) -> Result<()> {
        self.roots.push(root);
        files.into_iter().try_for_each(|file| self.files.add(Listed::OnDisk(file)))
    }

    fn add_list(&mut self, files: Vec<PathBuf>) -> Result<()> {
        let root = Root::List(files.len());
        self.add_files(files, root)
    }

    fn add_one(&mut self, top: &Path) -> Result<()> {
        match paths_matching(top)? {
            matches if matches != [top] => return self.add_list(matches),
            only if top.is_file() => return self.add_files(only, Root::Archive),
            _ => {}
        }
        let (mut walk, first) = (FolderWalk::default(), self.files.len());
        // An empty path has no absolute form, and the walk says what is wrong with it.
        let absolute_top = absolute(top).unwrap_or_default();
        walk_through(top, &mut walk, |walk, path, name| {
            let absolute = absolute_top.join(path.strip_prefix(top).unwrap_or(&path));
            self.files.add_on_disk(&path, &absolute, &[walk.prefix(), &name.to_string_lossy()].concat())
        })?;
        self.roots.push(Root::Folder {
            name: absolute_top.file_name().unwrap_or_default().to_string_lossy().into(),
            file_count: self.files.len() - first,
            subfolders: walk.into_subfolders(),
        });
        Ok(())
    }

    fn into_files(self, fields: Vec<String>) -> Files {
        self.files.into_files().with_listing(Listing { fields, roots: self.roots, ..Listing::default() })
    }
}

/// All the files below a folder, for [`FromImages`](batchline_core::format::FromImages). It may also be a zip archive or
/// a pattern.
pub fn files_in(top: impl AsRef<Path>) -> Result<Files> {
    let mut found = Found::default();
    found.add_one(top.as_ref())?;
    Ok(found.into_files(Vec::new()))
}

/// The same with a folder for each field.
pub fn files_in_each(folders: &[(&str, impl AsRef<Path>)]) -> Result<Files> {
    let mut found = Found::default();
    folders.iter().try_for_each(|(_, top)| found.add_one(top.as_ref()))?;
    Ok(found.into_files(folders.iter().map(|&(field, _)| field.into()).collect()))
}

/// The same as a pipeline names them.
pub(crate) fn files_of_locations(folders: &[FolderLocation], fields: Vec<String>) -> Result<Files> {
    let mut found = Found::default();
    for folder in folders {
        match folder {
            FolderLocation::One(top) => found.add_one(top.as_ref())?,
            FolderLocation::List(patterns) => found.add_list(all_matching(patterns)?)?,
        }
    }
    Ok(found.into_files(fields))
}
