//! shaders/attention/decode.wgsl: a few rows, as in a step of decoding.

use crate::ops::attention::fitted::{DECODING_ROWS, FEW_ROWS, Fitted, QUAD_BYTES, Sizes, Variants, quads};
use crate::plan::Variant;
use crate::runtime::Capabilities;

pub const VARIANTS: Variants = &[Variant::new("decode-shuffles", shuffles), Variant::new("decode-teams", teams)];

fn teams(sizes: &Sizes, device: &Capabilities) -> Option<Fitted> {
    let mut kernel = fit(sizes, device, 64, team_for(sizes), FEW_ROWS)?;
    kernel.constants.extend([("PREFETCH", false.into()), ("SHUFFLES", false.into())]);
    Some(kernel)
}

fn shuffles(sizes: &Sizes, device: &Capabilities) -> Option<Fitted> {
    const WORKGROUP: usize = 128;
    /// Every member keeps the softmax of each row besides its sums, so there are registers for few rows.
    const MAX_ROWS: usize = 4;
    const MAX_SUM_QUADS: usize = 8;
    let (narrowest, _) =
        device.subgroups.filter(|&(narrowest, widest)| narrowest >= 8 && widest as usize <= WORKGROUP)?;
    let team = team_for(sizes).min(narrowest as usize);
    let most_rows = MAX_ROWS.min(MAX_SUM_QUADS * team / quads(sizes.value, team));
    let mut kernel = fit(sizes, device, WORKGROUP, team, most_rows)?;
    kernel.constants.extend([("PREFETCH", false.into()), ("SHUFFLES", true.into())]);
    Some(kernel)
}

/// Larger teams keep each member's sums within its registers.
fn team_for(sizes: &Sizes) -> usize {
    if sizes.value > 64 { 16 } else { 8 }
}

/// `team` invocations share a key, for up to `most_rows` rows.
pub fn fit(sizes: &Sizes, device: &Capabilities, workgroup: usize, team: usize, most_rows: usize) -> Option<Fitted> {
    if sizes.rows > DECODING_ROWS {
        return None;
    }
    let teams = workgroup / team;
    let (head_quads, value_quads) = (quads(sizes.head, team), quads(sizes.value, team));
    let share_quads = |rows: usize| usize::max(rows * workgroup, teams * value_quads);
    let workgroup_bytes = |rows: usize| {
        let figures = (4 * teams * rows).next_multiple_of(QUAD_BYTES);
        (rows * head_quads + share_quads(rows) + teams * rows) * QUAD_BYTES + 2 * figures
    };
    let most_rows = (1..=most_rows).rfind(|&rows| workgroup_bytes(rows) <= device.max_workgroup_bytes as usize)?;
    let rows = sizes.rows.div_ceil(sizes.rows.div_ceil(most_rows));
    Some(Fitted {
        shader: "attention/decode",
        workgroup,
        rows,
        keys: 4 * teams,
        head_quads,
        value_quads,
        constants: vec![("TEAM", team.into()), ("SHARE_QUADS", share_quads(rows).into())],
        iterations: 2 + head_quads / team,
        workgroup_bytes: workgroup_bytes(rows),
        uses_matrix_units: false,
    })
}
