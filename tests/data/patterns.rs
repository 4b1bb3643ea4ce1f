//! The names of files, and patterns in them.

use batchline_core::{
    ErrorKind::*,
    Result,
    file::{FileNames, Files, FolderWalk, Place, expand_braces},
};

use crate::support::*;

#[test]
fn braces_stand_for_ranges_and_choices_and_any_others_are_kept() {
    for (pattern, names) in [
        ("s-{008..010}.tar", "s-008.tar s-009.tar s-010.tar"),
        ("{9..11}", "9 10 11"),
        ("{2..0}", "2 1 0"),
        ("{a,b}/{0..1}{,.gz}", "a/0 a/0.gz a/1 a/1.gz b/0 b/0.gz b/1 b/1.gz"),
        ("{x}-{1..b}-{3..3}}{", "{x}-{1..b}-3}{"),
    ] {
        assert_eq!(expand_braces(pattern).unwrap().join(" "), names);
    }
    assert_error(expand_braces("{0..9999}{0..9999}"), InvalidOption, "more than the limit");
}

/// The matches among some files below `top/`, and the folders that were listed for them.
fn matches(pattern: &str) -> Result<(String, String)> {
    let files = ["b.tar", "a.tar", "B.tar", ".c.tar", "a.tar.gz", "x/1.tar", "x/y/2.tar", "z/3.txt", ".git/4.tar"];
    let (mut walk, mut listed) = (FolderWalk::matching(pattern).unwrap(), Vec::new());
    assert_eq!(walk.top(), "top/");
    while let Some(number) = walk.next_folder() {
        walk.enter(number.to_string());
        let prefix = walk.prefix().to_owned();
        let mut entries =
            Vec::from_iter(files.iter().filter_map(|path| path.strip_prefix(&prefix)?.split_inclusive('/').next()));
        entries.dedup();
        for entry in entries {
            match entry.strip_suffix('/') {
                Some(folder) => _ = walk.add_folder(folder),
                None => walk.add_file(entry),
            }
        }
        listed.push(prefix);
    }
    Ok((walk.into_matches()?.join(" "), listed.join(" ").trim().into()))
}

#[test]
fn stars_match_in_the_order_of_bytes_and_only_folders_that_may_hold_a_match_are_listed() {
    assert_json!(matches("top/*.tar").unwrap(), ["top/B.tar top/a.tar top/b.tar", ""]);
    assert_json!(matches("top/a*t*r*").unwrap(), ["top/a.tar top/a.tar.gz", ""]);
    assert_json!(matches("top/*/y/*").unwrap(), ["top/x/y/2.tar", "x/ z/ x/y/"]);
    assert_json!(matches("top/**/*.tar").unwrap().0, "top/B.tar top/a.tar top/b.tar top/x/1.tar top/x/y/2.tar");
    assert_error(matches("top/*.zip"), Io, "no file matches top/*.zip");
    assert!(FolderWalk::matching("a.tar").is_none());
}

#[test]
fn files_keep_their_names_however_those_relate_to_their_paths() {
    let given = [
        ("top/a/1.png", "a/1.png"),
        ("top/b/2.png", "b/2.png"),
        ("top/", "elsewhere"),
        ("top/", ""),
        ("3.png", "/home/3.png"),
        ("3.png", "/other/3.png"),
        ("", ""),
        ("top/4.png", "top/4.png"),
    ];
    let mut names = FileNames::default();
    given.iter().for_each(|(name, path)| names.push(name, path).unwrap());
    let files = Files::new(names, Place::Caller { number: 0, gap_bytes: 0 });
    for (file, expected) in given.into_iter().enumerate() {
        assert_eq!((&*files.name(file), files.path(file)), expected);
    }
}
