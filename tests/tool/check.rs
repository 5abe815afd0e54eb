//! `ridgepoint check`.

use crate::run;

#[test]
fn a_sound_adapter_passes() {
    let report = run::json(&["check", "--families", "runtime: A copy", "ends within a word"]);
    assert_eq!((report["passed"].as_u64(), report["failed"].as_u64()), (Some(2), Some(0)), "{report}");
}

#[test]
fn a_failure_says_what_a_bug_report_needs() {
    let output = run::command(&["check", "--skip-dispatches", "between bindings"]).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1));
    let worst = "the worst is [0], which is NaN and should be 68.0";
    for part in ["Adapter", "Driver", "FAILED runtime: views", "Variant", worst, "0 passed, 1 failed"] {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
    assert!(String::from_utf8_lossy(&output.stderr).contains("RIDGEPOINT_DISABLE"));
}

#[test]
fn a_check_that_is_stopped_says_how_many_did_not_run() {
    let output = run::command(&["check", "--json", "--stop-at-end-of-input"]).output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(report["not_run"].as_u64() > Some(0) && report["failed"] == 0, "{report}");
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn features_can_be_turned_off_from_outside() {
    let disabling =
        |list| run::command(&["check", "between bindings"]).env("RIDGEPOINT_DISABLE", list).output().unwrap();
    assert!(String::from_utf8_lossy(&disabling("subgroups, F16").stdout).contains("Features  none"));
    assert_eq!(disabling("warps").status.code(), Some(2));
}

/// `cargo xtask` looks for this text to learn whether a GPU works.
#[test]
fn devices_says_which_adapters_are_software() {
    let list = run::text(&["devices", "--json"]);
    assert!(list.contains(r#""software": true"#) || list.contains(r#""software": false"#), "{list}");
}

#[test]
fn a_filter_that_matches_nothing_is_wrong_use() {
    run::fails(&["check", "nonsense"], 2, "no case or variant is named like \"nonsense\"");
}
