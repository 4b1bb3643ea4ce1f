//! Lists folders on disk, for the core's walk.

use std::{
    fs, io,
    path::{self, Path},
};

use batchline_core::{
    Result, error,
    file::{Files, FolderWalk},
    tensor::Strings,
};

use crate::storage::files_at;

/// All the files below a folder, for [`FromImages`](batchline_core::format::FromImages).
pub fn files_in(top: impl AsRef<Path>) -> Result<Files> {
    let (top, mut walk) = (top.as_ref(), FolderWalk::default());
    let (mut folders, mut files, mut relative_paths) = (vec![top.to_owned()], Vec::new(), Vec::new());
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
                relative_paths.push(format!("{}{}", walk.prefix(), name.display()));
                files.push(path);
            } else if walk.add_folder(&name.to_string_lossy()) {
                folders.push(path);
            }
        }
    }
    let name = path::absolute(top).ok().and_then(|top| Some(top.file_name()?.to_string_lossy().into()));
    Ok(files_at(&files)?
        .with_paths(Strings::collect(relative_paths)?)
        .with_listing(walk.finish(name.unwrap_or_default())))
}
