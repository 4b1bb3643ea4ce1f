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

use crate::{
    boundary::texts,
    dataset::{bl_dataset, make},
    files::{adopt, bl_file, bl_read_options, open, path_of},
    files_at,
    status::bl_status,
};

/// What lies below a folder.
#[derive(Default)]
struct Found {
    files: Vec<PathBuf>,
    folders: Vec<PathBuf>,
}

/// `above` holds the folders on the way here, so that a link back to one of them is not followed for ever. It gives
/// false for such a link.
fn walk(folder: &Path, above: &[PathBuf], found: &mut Found) -> Result<bool> {
    let unreadable = |cause: io::Error| error!(Io, "{cause}").in_file(folder.display().to_string());
    let real = folder.canonicalize().map_err(unreadable)?;
    if above.contains(&real) {
        return Ok(false);
    }
    let above = [above, &[real]].concat();
    for entry in fs::read_dir(folder).map_err(unreadable)? {
        let (path, kind) = entry.and_then(|entry| Ok((entry.path(), entry.file_type()?))).map_err(unreadable)?;
        if !(kind.is_dir() || (kind.is_symlink() && path.is_dir())) {
            found.files.push(path);
        } else if !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
            && walk(&path, &above, found)?
        {
            found.folders.push(path);
        }
    }
    Ok(true)
}

unsafe fn open_images(files: Files, options: ImageOptions, classes: Vec<String>) -> Result<Dataset> {
    let classes = Some(classes).filter(|classes| !classes.is_empty());
    open(files, ptr::null(), |io, _| format::images(io, ImageOptions { classes, ..options }))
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
        let (folder, mut found) = (path_of(folder, "folder")?, Found::default());
        walk(folder, &[], &mut found)?;
        let relative = |path: &PathBuf| path.strip_prefix(folder).unwrap_or(path).to_string_lossy().into_owned();
        let files = files_at(&found.files)?.with_paths(Strings::collect(found.files.iter().map(relative))?);
        let name = path::absolute(folder).ok().and_then(|folder| Some(folder.file_name()?.to_string_lossy().into()));
        let subfolders = found.folders.iter().map(relative).collect();
        let options = ImageOptions { folder: Some(name.unwrap_or_default()), subfolders, classes: None };
        open_images(files, options, texts(classes, class_count, "classes")?)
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
    make(out, || open_images(adopted?, ImageOptions::default(), texts(classes, class_count, "classes")?))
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
