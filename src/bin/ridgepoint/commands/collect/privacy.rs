//! Taking the user's folders and name out of text. Drivers, Python and panics all put paths in logs.

use std::cmp::Reverse;
use std::env;
use std::path::{Path, PathBuf};

/// Each text to take out, with what takes its place, in the order to do so.
pub struct Redactor(Vec<(String, String)>);

impl Redactor {
    pub fn for_this_user(work: &Path) -> Self {
        let folders = [
            (Some(work.to_owned()), "<results>"),
            (env::current_exe().ok().and_then(|tool| tool.parent().map(Path::to_owned)), "<tool>"),
            (env::current_dir().ok(), "<current>"),
            (env::home_dir(), "<home>"),
        ];
        let names = ["USER", "LOGNAME", "USERNAME", "SUDO_USER"].into_iter().flat_map(env::var);
        Self::new(folders.into_iter().filter_map(|(folder, label)| Some((folder?, label))), names)
    }

    fn new<'a>(folders: impl Iterator<Item = (PathBuf, &'a str)>, names: impl Iterator<Item = String>) -> Self {
        let mut replacements = Vec::new();
        // A root names nobody, and is part of every path.
        for (folder, label) in folders.filter(|(folder, _)| folder.parent().is_some()) {
            let folder = folder.display().to_string();
            // Windows paths also come with JSON's doubled backslashes, and with slashes.
            let spellings = [folder.replace('\\', r"\\"), folder.replace('\\', "/"), folder];
            replacements.extend(spellings.map(|spelling| (spelling, label.to_owned())));
        }
        // A folder goes before the one that holds it.
        replacements.sort_by_key(|(spelling, _)| Reverse(spelling.len()));
        // A name counts only as a folder of a path, or a user called max would spoil every `argmax`.
        for name in names.filter(|name| !name.is_empty()) {
            replacements
                .extend(['/', '\\'].map(|slash| (format!("{slash}{name}{slash}"), format!("{slash}<user>{slash}"))));
        }
        Self(replacements)
    }

    pub fn redact(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, (private, label)| text.replace(private, label))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_and_names_go_in_every_spelling_and_other_words_stay() {
        let folders = [("/", "<current>"), (r"C:\Users\Max M", "<home>"), (r"C:\Users\Max M\Acme", "<tool>")];
        let folders = folders.into_iter().map(|(folder, label)| (folder.into(), label));
        let redactor = Redactor::new(folders, ["max".to_owned(), String::new()].into_iter());
        for (text, redacted) in [
            (r"C:\Users\Max M\Acme\a.dll", r"<tool>\a.dll"),
            (r#"{"file": "C:\\Users\\Max M\\a"}"#, r#"{"file": "<home>\\a"}"#),
            ("C:/Users/Max M/a.py", "<home>/a.py"),
            ("/media/max/stick", "/media/<user>/stick"),
            ("argmax and max:4x4 in a//b", "argmax and max:4x4 in a//b"),
        ] {
            assert_eq!(redactor.redact(text), redacted);
        }
    }
}
