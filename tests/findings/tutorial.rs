//! Follows the tutorial: saves its program, applies its changes and runs its commands.

use std::fs;

use crate::support::{Run, offmap, repository, scratch};

#[test]
fn the_tutorial_shows_what_happens() {
    require!("gcc");
    let tutorial = fs::read_to_string(repository("docs/tutorial.md")).unwrap();
    let folder = scratch();
    let mut program = String::new();
    for block in tutorial.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("c", text) => program = text.to_owned(),
            ("diff", change) => {
                let [old, new] = ['-', '+'].map(|mark| crate::side_of(change, mark).join("\n"));
                assert!(program.contains(&old), "{old}");
                program = program.replace(&old, &new);
            }
            ("console", session) => {
                let (command, expected) = session.split_once('\n').unwrap();
                fs::write(folder.path().join("rod.c"), &program).unwrap();
                let arguments = command.strip_prefix("$ offmap ").unwrap().split(' ');
                let outcome = offmap(arguments).current_dir(&folder).run();
                let output = outcome.stdout + &outcome.stderr;
                snapbox::assert_data_eq!(
                    format!("{}\n", output.trim_end()),
                    snapbox::IntoData::raw(expected)
                );
            }
            _ => {}
        }
    }
}
