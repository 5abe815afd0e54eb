//! The hash by which a tuning cache tells which kernels it was made for. The build script takes it.

/// FNV-1a of `sources`, WGSL or Rust, without their lines of comment and their spacing.
pub fn fingerprint(sources: &[String]) -> String {
    let code = sources.iter().flat_map(|source| source.lines()).filter(|line| !line.trim_start().starts_with("//"));
    let bytes = code.flat_map(str::bytes).filter(|byte| !byte.is_ascii_whitespace());
    let hash =
        bytes.fold(0xcbf2_9ce4_8422_2325u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    format!("{hash:016x}")
}

#[test]
fn a_tile_size_changes_it_and_a_comment_does_not() {
    let of = |source: &str| fingerprint(&[source.to_owned()]);
    assert_eq!(of("//! A.\n//\n/// B.\nblock(64, 64)\r\n"), of("  block(64,64)\n"));
    assert_ne!(of("block(64, 64)"), of("block(64, 32)"));
    assert_ne!(of("#set half = SIDE // 2"), of("#set half = SIDE // 4"));
}
