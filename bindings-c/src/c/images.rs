//! Datasets of images.

use std::{ffi::c_char, ptr};

use batchline_core::{Result, format::FromImages};

use crate::{
    c::{
        boundary::texts,
        dataset::{bl_dataset, make},
        files::{adopt_list, bl_file, open_dataset, path_of},
        status::bl_status,
    },
    folders::files_in,
};

unsafe fn image_reader(classes: *const *const c_char, count: usize) -> Result<FromImages> {
    Ok(FromImages {
        classes: Some(texts(classes, count, "classes")?).filter(|classes| !classes.is_empty()),
        ..FromImages::new()
    })
}

/// The pictures below a folder, or in a zip archive. `image` is upright BL_UINT8 RGB of the shape [height, width, 3], and
/// `label` comes from the folders' names, if they lie in several. With `classes`, each image takes the nearest of its
/// folders among them. For labels of your own, other channels or paired folders, see bl_dataset_from_pipeline().
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_from_images(
    folder: *const c_char,
    classes: *const *const c_char,
    class_count: usize,
    out: *mut *mut bl_dataset,
) -> bl_status {
    make(out, || open_dataset(files_in(path_of(folder, "folder")?)?, ptr::null(), image_reader(classes, class_count)?))
}

/// The same for a list of files, whose order is kept. Each one's label is the name of the folder in its `path`.
/// A list of one file whose `path` ends in ".zip" is that archive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_from_image_files(
    files: *const bl_file,
    count: usize,
    classes: *const *const c_char,
    class_count: usize,
    out: *mut *mut bl_dataset,
) -> bl_status {
    let adopted = adopt_list(files, count);
    make(out, || open_dataset(adopted?, ptr::null(), image_reader(classes, class_count)?))
}
