//! `ridgepoint collect`. A shell script in Python's place is the step that crashes, hangs or presses Ctrl-C.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::run;

/// A run in a folder of its own.
struct Collection {
    folder: TempDir,
    command: Command,
}

/// What a run left.
struct Results {
    status: Option<i32>,
    files: BTreeMap<String, String>,
}

impl Collection {
    fn new(args: &[&str]) -> Self {
        let (folder, mut command) = (tempfile::tempdir().unwrap(), run::command(&[&["collect"], args].concat()));
        command.current_dir(&folder).env("RIDGEPOINT_CACHE", folder.path().join("own-cache"));
        Self { folder, command }
    }

    #[cfg(unix)]
    fn with_python(mut self, script: &str) -> Self {
        // A child writes it, or another test's child could inherit it while it is open, and it would not start.
        let mut write = Command::new("sh");
        write.args(["-c", r#"printf '#!/bin/sh\n%s\n' "$0" >python && chmod +x python"#, script]);
        assert!(write.current_dir(&self.folder).status().unwrap().success());
        self.command.args(["--python", "./python"]).env("USER", "ada");
        self
    }

    fn run(&mut self) -> Results {
        let status = self.command.output().unwrap().status.code();
        Results { status, files: unpack(&self.folder.path().join("ridgepoint-results.tar.gz")) }
    }
}

impl Results {
    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.files[name]).unwrap()
    }

    /// Each step with its ending, as in "main finished".
    fn endings(&self) -> Vec<String> {
        let ending = |step: &Value| format!("{} {}", step["step"].as_str().unwrap(), step["ending"].as_str().unwrap());
        self.json("summary.json")["steps"].as_array().unwrap().iter().map(ending).collect()
    }
}

fn unpack(archive: &Path) -> BTreeMap<String, String> {
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(File::open(archive).unwrap()));
    let files = archive.entries().unwrap().map(Result::unwrap).map(|file| {
        assert_eq!(file.header().username(), Ok(Some("")));
        let name = file.path().unwrap().to_str().unwrap().replace("ridgepoint-results/", "");
        (name, io::read_to_string(file).unwrap())
    });
    files.collect()
}

#[test]
fn the_archive_holds_each_step_and_the_users_own_cache_is_left_alone() {
    let args = ["linear:1x64x64", "--quick", "--only=devices,main,pytorch,bench,tune", "--python=absent", "--time=9h"];
    let mut collection = Collection::new(&args);
    let results = collection.run();
    let summary = &results.files["summary.txt"];
    assert_eq!(results.status, Some(0), "{summary}");
    let endings = ["devices finished", "main finished", "pytorch not run", "bench finished", "tune finished"];
    assert_eq!(results.endings(), endings);
    assert!(summary.contains("5 of 5 kernels verified") && summary.contains("could not start absent"), "{summary}");
    assert_eq!(ridgepoint::roofline::Report::from_json(&results.files["main.json"]).unwrap().kernels().len(), 5);
    assert!(results.json("bench.json")["kernels"].as_array().unwrap().len() > 1);

    let tuned = results.json("tune.json");
    let cache = tuned["file"].as_str().unwrap().replace('\\', "/").replace("<results>/", "");
    assert!(results.files[&cache].contains(tuned["tuned"][0]["variant"].as_str().unwrap()));
    assert_eq!(fs::read_dir(&collection.folder).unwrap().count(), 1, "it leaves the archive and nothing else");
}

#[test]
fn steps_that_get_no_time_do_not_run_and_no_earlier_archive_is_replaced() {
    let mut collection = Collection::new(&["--time=0s", "--only=tune,main"]);
    assert_eq!(collection.run().endings(), ["main not run", "tune not run"]);
    collection.run();
    assert!(unpack(&collection.folder.path().join("ridgepoint-results-2.tar.gz"))["summary.txt"].contains("no time"));
}

#[test]
fn a_step_that_fails_is_a_failure_with_its_cause_in_the_log() {
    let results = Collection::new(&["--only=devices", "--adapter=abacus", "--time=9h"]).run();
    assert_eq!((results.status, results.endings()), (Some(1), vec!["devices failed".to_owned()]));
    assert!(results.files["devices.log"].contains("abacus"));
}

#[test]
fn a_wrong_case_or_folder_is_found_before_the_wait() {
    run::fails(&["collect", "matmul:64x64"], 2, "MxNxK");
    run::fails(&["collect", "--save", "nowhere/results.tar.gz"], 2, "there is no folder nowhere");
}

#[cfg(unix)]
#[test]
fn a_crash_keeps_what_was_printed_names_nobody_and_stops_no_later_step() {
    let script = r#"echo '{"version": "2", "device": "abacus"} {"seconds": 1} {"cut sh'
        echo "in $PWD/a, $HOME/b and /media/ada/c" >&2
        kill -KILL $$"#;
    let results = Collection::new(&["linear:1x64x64", "--only=pytorch,tune", "--time=9h"]).with_python(script).run();
    assert_eq!(results.endings(), ["pytorch crashed", "tune finished"]);
    assert!(results.files["summary.txt"].contains("1 of 1 cases timed by 2 on abacus"));
    assert_eq!(results.files["pytorch.log"], "in <current>/a, <home>/b and /media/<user>/c\n");
}

#[cfg(unix)]
#[test]
fn a_step_that_hangs_is_killed_at_the_time_limit() {
    let results = Collection::new(&["--only=pytorch", "--time=3s"]).with_python("exec sleep 3600").run();
    assert_eq!(results.endings(), ["pytorch killed"]);
}

#[cfg(unix)]
#[test]
fn ctrl_c_lets_the_step_say_what_it_found_and_starts_no_other() {
    let script = "kill -INT $PPID; cat; echo found";
    let results = Collection::new(&["--only=pytorch,tune", "--time=9h"]).with_python(script).run();
    assert_eq!(results.endings(), ["pytorch cut off", "tune not run"]);
    assert_eq!((results.status, &results.files["pytorch.jsonl"][..]), (Some(1), "found\n"));
}

#[cfg(unix)]
#[test]
fn a_run_that_is_killed_leaves_the_steps_that_had_ended() {
    let mut collection = Collection::new(&["--only=devices,pytorch", "--time=9h"]).with_python("kill -KILL $PPID");
    collection.command.env("TMPDIR", collection.folder.path());
    let results = collection.run();
    assert_eq!((results.status, results.endings()), (None, vec!["devices finished".to_owned()]));
    assert!(results.json("devices.json")["adapters"].is_array());
}
