//! `ridgepoint devices`, and what opening an adapter starts.

use ridgepoint::wgpu::{Backends, Instance};

use crate::run;

#[test]
fn gl_is_started_only_if_there_is_nothing_else_or_it_is_asked_for() {
    let starts_gl = |args: &[&str], backend: Option<&str>| {
        let mut command = run::command(&[&["devices"], args].concat());
        command.env_remove("WGPU_BACKEND").envs(backend.map(|name| ("WGPU_BACKEND", name)));
        let output = command.env("RUST_LOG", "ridgepoint=debug").output().unwrap();
        String::from_utf8_lossy(&output.stderr).contains("starting GL")
    };
    let has_only_gl = run::json(&["devices"])["adapters"][0]["backend"] == "GL";
    assert_eq!(starts_gl(&[], None), has_only_gl);
    let when_needed =
        [starts_gl(&["--adapter", "GL"], None), starts_gl(&[], Some("vulkan,gl")), starts_gl(&[], Some("noop"))];
    assert_eq!(when_needed, [Instance::enabled_backend_features().contains(Backends::GL); 3]);
}

#[test]
fn the_workarounds_in_force_are_listed_with_their_sources() {
    let (adapter, text) = (&run::json(&["devices"])["adapters"][0], run::text(&["devices"]));
    let workarounds = adapter["workarounds"].as_array().unwrap();
    assert_eq!(workarounds.iter().any(|entry| entry["name"] == "fixed_params_offsets"), adapter["software"] == true);
    assert!(workarounds.iter().all(|entry| text.contains(entry["source"].as_str().unwrap())), "{text}");
}
