//! The files that the tool writes, and the limits on those that it reads.

use std::fs;
use std::path::Path;

use crate::run::{self, fails, write};

const REPORT: &str = include_str!("fixtures/report-format-1.json");
const CONFIG: &str = include_str!("fixtures/smollm2-135m-config.json");

fn names_in(folder: impl AsRef<Path>) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name().display().to_string()).collect();
    names.sort();
    names
}

#[test]
fn an_output_is_never_an_input_or_another_output() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name).display().to_string();
    let (report, config) = (write(&folder, "r.json", REPORT), write(&folder, "config.json", CONFIG));
    let specs = write(&folder, "specs.toml", include_str!("fixtures/specs-format-1.toml"));
    fs::create_dir(at("inner")).unwrap();
    fs::hard_link(&report, at("hard")).unwrap();
    let before = names_in(&folder);
    for args in [
        &["measure", "--save", &at("f"), "--html", &at("inner/../f")][..],
        &["bench", "--svg", &at("f"), "--html", &at("./f")],
        &["--specs", &specs, "--save", &specs],
        &["show", &report, "--html", &at("hard")],
        &["predict", &config, "--gpu", "4090", "--html", &config],
        &["predict", &at(""), "--gpu", "4090", "--html", &config],
        &["predict", "--params", "8B", "--report", &report, "--html", &report],
    ] {
        fails(args, 2, "the same file as");
    }
    assert_eq!(names_in(&folder), before);
    assert_eq!([report, config].map(|file| fs::read_to_string(file).unwrap()), [REPORT, CONFIG]);
}

#[cfg(unix)]
#[test]
fn an_output_goes_through_a_link_and_into_a_stream() {
    let folder = tempfile::tempdir().unwrap();
    let [link, target] = ["link", "target"].map(|name| folder.path().join(name).display().to_string());
    let report = write(&folder, "r.json", REPORT);
    std::os::unix::fs::symlink("target", &link).unwrap();
    fails(&["show", &report, "--html", &link, "--svg", &target], 2, "the same file as");
    assert!(run::text(&["show", &report, "--html", &link, "--svg", "/dev/stdout"]).contains("<svg"));
    assert!(Path::new(&link).is_symlink() && fs::read_to_string(target).unwrap().contains("<html"));
}

/// Runs the tool under a shell's `ulimit`, and gives its status and its messages.
#[cfg(target_os = "linux")]
fn under_ulimit(limit: &str, args: &[&str]) -> (Option<i32>, String) {
    let script = format!("trap '' XFSZ; ulimit {limit}; exec \"$0\" \"$@\"");
    let mut shell = std::process::Command::new("sh");
    let output = shell.args(["-c", &script, env!("CARGO_BIN_EXE_ridgepoint")]).args(args).output().unwrap();
    (output.status.code(), String::from_utf8_lossy(&output.stderr).into_owned())
}

#[cfg(target_os = "linux")]
#[test]
fn a_write_that_fails_half_way_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let (report, page) = (write(&folder, "r.json", REPORT), write(&folder, "page.html", "old"));
    let (status, messages) = under_ulimit("-f 2", &["show", &report, "--html", &page]);
    assert!(status == Some(1) && messages.contains("could not write"), "{messages}");
    assert_eq!((&*fs::read_to_string(page).unwrap(), names_in(&folder).len()), ("old", 2));
}

/// Not even root can write to /proc.
#[cfg(target_os = "linux")]
#[test]
fn a_folder_that_cannot_be_written_is_refused_before_any_work() {
    for command in ["measure", "collect"] {
        fails(&[command, "--save", "/proc/report", "--adapter", "none such"], 2, "cannot be written");
    }
    fails(&["tune", "linear:1x64x64", "--cache", "/proc"], 1, "could not be saved");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "slow"]
fn a_file_past_its_parsers_limit_is_refused_within_a_gibibyte() {
    let folder = tempfile::tempdir().unwrap();
    let filled =
        |start: &str, item: &str, end: &str, kib: usize| [start, &item.repeat((kib << 10) / item.len()), end].concat();
    let list = |key: u32| {
        [&4u64.to_le_bytes()[..], &key.to_le_bytes(), &[9, 0, 0, 0, 0, 0, 0, 0], &4096u64.to_le_bytes(), &[1; 4096]]
            .concat()
    };
    let header =
        [&b"GGUF\x03\0\0\0"[..], &[0; 8], &32_000u64.to_le_bytes(), &(0..32_000).flat_map(list).collect::<Vec<_>>()];
    let toml = write(&folder, "large.toml", filled("a = [", "1,", "]", 13 << 10));
    let config = write(&folder, "large.json", filled(r#"{"a": ["#, r#"{"a":1},"#, "1]}", 15 << 10));
    // These are just within their limits, and take the most memory for their size.
    let nested_toml = write(&folder, "nested.toml", filled("a = [", "{a.a.a.a.a.a.a.a=1},", "]", 1023));
    let nested_config = write(&folder, "nested.json", filled(r#"{"a": ["#, r#"{"":{"":{"":1}}},"#, "1]}", 4095));
    for (args, cause) in [
        (&["spec", "4090", "--specs", &toml][..], "over 1 MiB"),
        (&["predict", "--gpu", "4090", "--params", "8B", "--cluster", &toml], "over 1 MiB"),
        (&["predict", "--gpu", "4090", &config], "over 4 MiB"),
        (&["predict", "--gpu", "4090", &write(&folder, "large.gguf", header.concat())], "limit of 32 MiB"),
        (&["spec", "4090", "--specs", &nested_toml], "`a`"),
        (&["predict", "--gpu", "4090", &nested_config], "hidden_size"),
    ] {
        let (status, messages) = under_ulimit("-v 1048576", args);
        assert!(status == Some(1) && messages.contains(cause), "{args:?}: {messages}");
    }
}

#[test]
fn a_report_with_an_absurd_figure_is_refused_by_its_key() {
    let folder = tempfile::tempdir().unwrap();
    for (place, key, figure) in [
        ("/kernels/0/seconds", "`kernels[0].seconds`", 5e-324),
        ("/kernels/1/roof_share", "`kernels[1].roof_share`", 1e308),
        ("/kernels/0/flops", "`kernels[0].flops`", -1.0),
        ("/roofs/read_bytes_per_s", "`roofs.read_bytes_per_s`", 5e-324),
        ("/probes/0/readings/0/spread", "`probes[0].readings[0].spread`", 1e308),
    ] {
        let mut report: serde_json::Value = serde_json::from_str(REPORT).unwrap();
        *report.pointer_mut(place).unwrap() = figure.into();
        fails(&["show", &write(&folder, "r.json", report.to_string())], 1, key);
    }
}
