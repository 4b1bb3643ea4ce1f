//! The one walk through a folder, for a reader or for a pattern.

use alloc::{format, string::String, vec::Vec};

use super::pattern::Glob;
use crate::{Result, ensure};

struct Folder {
    /// It ends in a slash, unless it is the top.
    prefix: String,
    parent: Option<usize>,
    /// What the host knows it by, whatever link leads to it.
    identity: Option<String>,
}

/// Goes through all that lies below a folder. The host only lists one folder at a time.
///
/// Folders are numbered in the order in which they are added, from 0 for the top.
pub struct FolderWalk {
    folders: Vec<Folder>,
    /// How many of them have been given out.
    listed: usize,
    /// Set if it looks for the files that match a pattern.
    glob: Option<Glob>,
    matches: Vec<String>,
}

impl Default for FolderWalk {
    fn default() -> Self {
        Self {
            folders: Vec::from([Folder { prefix: String::new(), parent: None, identity: None }]),
            listed: 0,
            glob: None,
            matches: Vec::new(),
        }
    }
}

impl FolderWalk {
    /// A walk that finds the files that match `pattern`, unless that has no `*`. Its top is [`top`](Self::top).
    pub fn matching(pattern: &str) -> Option<Self> {
        Glob::new(pattern).map(|glob| Self { glob: Some(glob), ..Self::default() })
    }

    /// The folder in which a pattern's walk begins.
    pub fn top(&self) -> &str {
        self.glob.as_ref().map(|glob| &*glob.top).filter(|top| !top.is_empty()).unwrap_or(".")
    }

    /// The number of the folder to [`enter`](Self::enter) next, unless the walk is over.
    pub fn next_folder(&mut self) -> Option<usize> {
        let next = Some(self.listed).filter(|&next| next < self.folders.len())?;
        self.listed += 1;
        Some(next)
    }

    /// Says whether to list that folder. It is not listed if it is a link back to one on the way here, which `identity`
    /// shows: its real path, or anything else that is the same by every way to it.
    pub fn enter(&mut self, identity: String) -> bool {
        let (own, identity) = (self.listed - 1, Some(identity));
        let mut above = core::iter::successors(self.folders[own].parent, |&at| self.folders[at].parent);
        let is_new = !above.any(|at| self.folders[at].identity == identity);
        self.folders[own].identity = identity.filter(|_| is_new);
        is_new
    }

    /// Adds a folder that lies in the present one, and says whether it got a number. A hidden one does not, nor
    /// one in which no file could match the pattern.
    pub fn add_folder(&mut self, name: &str) -> bool {
        let folder =
            Folder { prefix: format!("{}{name}/", self.prefix()), parent: Some(self.listed - 1), identity: None };
        let is_shown =
            !name.starts_with('.') && self.glob.as_ref().is_none_or(|glob| glob.may_match_below(&folder.prefix));
        self.folders.extend(is_shown.then_some(folder));
        is_shown
    }

    /// What stands before a name in the present folder to make its relative path.
    pub fn prefix(&self) -> &str {
        &self.folders[self.listed - 1].prefix
    }

    /// Shows a pattern's walk a file that lies in the present folder.
    pub fn add_file(&mut self, name: &str) {
        let path = format!("{}{name}", self.prefix());
        if let Some(glob) = self.glob.as_ref().filter(|glob| glob.matches(&path)) {
            self.matches.push(format!("{}{path}", glob.top));
        }
    }

    /// Once the walk is over, the relative paths of the folders that it has entered.
    pub fn into_subfolders(self) -> Vec<String> {
        let entered = self.folders.into_iter().skip(1).filter(|folder| folder.identity.is_some());
        entered.map(|folder| folder.prefix.trim_end_matches('/').into()).collect()
    }

    /// Once a pattern's walk is over, its files in the order of their bytes. There is at least one.
    pub fn into_matches(mut self) -> Result<Vec<String>> {
        let pattern = self.glob.as_ref().map_or("", |glob| &glob.pattern);
        ensure!(!self.matches.is_empty(), Io, "no file matches {pattern}");
        self.matches.sort_unstable();
        Ok(self.matches)
    }
}
