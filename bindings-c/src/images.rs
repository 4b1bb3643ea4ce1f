//! Datasets of images.

use std::{
    ffi::c_char,
    fs, io,
    path::{self, Path, PathBuf},
    ptr,
};

use batchline_core::{
    Result,
    dataset::Dataset,
    error,
    file::Files,
    format::{self, ImageOptions},
    tensor::Strings,
};
use unicode_normalization::UnicodeNormalization;

use crate::{
    boundary::{list, texts},
    dataset::{bl_dataset, make},
    files::{adopt, bl_file, bl_read_options, open, path_of},
    files_at,
    status::bl_status,
};

/// macOS may spell an accent as a character of its own.
fn composed(path: impl AsRef<Path>) -> String {
    path.as_ref().to_string_lossy().nfc().collect()
}

/// `above` holds the folders on the way here, so that a link back to one of them is not followed for ever.
fn walk(folder: &Path, above: &[PathBuf], found: &mut Vec<PathBuf>) -> Result<()> {
    let unreadable = |cause: io::Error| error!(Io, "{cause}").in_file(folder.display().to_string());
    let real = folder.canonicalize().map_err(unreadable)?;
    if above.contains(&real) {
        return Ok(());
    }
    let above = [above, &[real]].concat();
    for entry in fs::read_dir(folder).map_err(unreadable)? {
        let (path, kind) = entry.and_then(|entry| Ok((entry.path(), entry.file_type()?))).map_err(unreadable)?;
        if !(kind.is_dir() || (kind.is_symlink() && path.is_dir())) {
            found.push(path);
        } else if !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")) {
            walk(&path, &above, found)?;
        }
    }
    Ok(())
}

unsafe fn open_images(files: Files, paths: Strings, folder: Option<String>, classes: Vec<String>) -> Result<Dataset> {
    let classes = Some(classes.iter().map(composed).collect::<Vec<_>>()).filter(|classes| !classes.is_empty());
    open(files, ptr::null(), |io, _| format::images(io, ImageOptions { paths, folder, classes }))
}

/// The JPEG, PNG and WebP files below a folder. `image` is upright BL_UINT8 RGB of the shape [height, width, 3], and
/// `label` comes from the folders' names. With `classes`, each image takes the nearest of its folders among them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_from_images(
    folder: *const c_char,
    classes: *const *const c_char,
    class_count: usize,
    out: *mut *mut bl_dataset,
) -> bl_status {
    make(out, || {
        let (folder, mut found) = (path_of(folder, "folder")?, Vec::new());
        walk(folder, &[], &mut found)?;
        let paths = Strings::collect(found.iter().map(|path| composed(path.strip_prefix(folder).unwrap_or(path))))?;
        let name = path::absolute(folder).ok().and_then(|folder| folder.file_name().map(composed)).unwrap_or_default();
        open_images(files_at(&found)?, paths, Some(name), texts(classes, class_count, "classes")?)
    })
}

/// The same for a list of files, whose order is kept. Each one's label is the name of the folder in its `path`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_from_image_files(
    files: *const bl_file,
    count: usize,
    classes: *const *const c_char,
    class_count: usize,
    out: *mut *mut bl_dataset,
) -> bl_status {
    let adopted = adopt(files, count);
    make(out, || {
        let adopted = adopted?;
        let path = |(at, file): (usize, &bl_file)| {
            let (name, is_on_disk) = (adopted.name(at), file.data.is_null() && file.read.is_none());
            path::absolute(name).ok().filter(|_| is_on_disk).map_or_else(|| composed(name), composed)
        };
        let paths = Strings::collect(list(files, count, "files")?.iter().enumerate().map(path))?;
        open_images(adopted, paths, None, texts(classes, class_count, "classes")?)
    })
}

/// WebDataset shards, plain or gzipped, in which the members with one stem make a sample. `image` is as above, `label`
/// comes from the .cls member, and other members go by their extensions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_from_tar(
    files: *const bl_file,
    count: usize,
    options: *const bl_read_options,
    out: *mut *mut bl_dataset,
) -> bl_status {
    let adopted = adopt(files, count);
    make(out, || open(adopted?, options, format::shards))
}
