//! Reads the rules in `specs/`, and the comments that cite them.

use std::collections::BTreeMap;
use std::fs;

use crate::support::{listing, repository};

pub struct Rule {
    /// The name of its page, such as `data.md`.
    pub page: String,
    text: String,
}

impl Rule {
    /// Whether it has a note on this subject, such as `libgomp`.
    pub fn has_note(&self, subject: &str) -> bool {
        self.text.contains(&format!("\n  - *{subject}:*"))
    }
}

/// Every rule, by its name.
pub fn all() -> BTreeMap<String, Rule> {
    let mut rules = BTreeMap::new();
    for page in listing(repository("specs")) {
        let text = fs::read_to_string(repository("specs").join(&page)).unwrap();
        for item in text.split("\n- **").skip(1) {
            let (name, text) = item.split_once("**").unwrap();
            let rule = Rule { page: page.clone(), text: text.to_owned() };
            assert!(rules.insert(name.to_owned(), rule).is_none(), "two rules are called {name}");
        }
    }
    rules
}

/// The items of a comment such as `/* Checks DATA-1, DATA-2, as libgomp. */`.
pub fn citation(line: &str) -> Option<Vec<&str>> {
    let list = line.trim_start_matches([' ', '/', '*', '!']).strip_prefix("Checks ")?;
    Some(list.trim_end_matches([' ', '/', '*', '.']).split(", ").collect())
}

pub fn is_name(word: &str) -> bool {
    word.split_once('-').is_some_and(|(group, number)| {
        group.len() > 2
            && group.bytes().all(|letter| letter.is_ascii_uppercase())
            && number.parse::<u8>().is_ok()
    })
}
