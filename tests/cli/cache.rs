//! The file that the embedded library is kept in.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Run, TempDir, library, offmap, scratch};

/// A cache folder, and a temporary one to fall back on.
struct Places {
    cache: PathBuf,
    fallback: TempDir,
    _parent: TempDir,
}

impl Places {
    fn new(name: &str) -> Self {
        let parent = scratch();
        let cache = parent.path().join(name);
        fs::create_dir(&cache).unwrap();
        set_mode(&cache, 0o755);
        Self { cache, fallback: scratch(), _parent: parent }
    }

    fn command(&self) -> Command {
        let mut command = offmap(["library"]);
        command.env("XDG_CACHE_HOME", &self.cache).env("TMPDIR", self.fallback.path());
        command.env_remove("HOME");
        command
    }

    fn library(&self) -> PathBuf {
        self.command().run().success().stdout.trim_end().into()
    }

    #[track_caller]
    fn falls_back(&self) {
        assert!(self.library().starts_with(&self.fallback));
    }
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

#[test]
fn the_library_is_private_to_its_user() {
    let places = Places::new("cache");
    let root = places.cache.join("offmap");
    assert!(places.library().starts_with(&root));
    assert_eq!(fs::metadata(root).unwrap().mode() & 0o777, 0o700);
}

#[test]
fn many_commands_may_fill_the_cache_at_once() {
    let places = Places::new("cache");
    let running: Vec<_> = (0..8).map(|_| places.command().start()).collect();
    let expected = fs::read(library()).unwrap();
    for command in running {
        assert!(fs::read(command.finish().success().stdout.trim_end()).unwrap() == expected);
    }
}

#[test]
fn a_truncated_library_is_replaced() {
    let places = Places::new("cache");
    fs::write(places.library(), "half").unwrap();
    assert!(fs::read(places.library()).unwrap() == fs::read(library()).unwrap());
}

#[test]
fn a_folder_that_others_can_change_is_not_used() {
    let places = Places::new("cache");
    places.library();
    set_mode(&places.cache.join("offmap"), 0o777);
    places.falls_back();

    let places = Places::new("cache");
    set_mode(&places.cache, 0o777);
    places.falls_back();
}

#[test]
fn a_link_in_place_of_the_folder_is_not_followed() {
    let (places, elsewhere) = (Places::new("cache"), scratch());
    set_mode(elsewhere.path(), 0o700);
    symlink(&elsewhere, places.cache.join("offmap")).unwrap();
    places.falls_back();
}

#[test]
fn a_path_that_the_loader_would_split_is_not_used() {
    Places::new("my cache").falls_back();
    Places::new("a:b").falls_back();
}
