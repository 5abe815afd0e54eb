//! `ridgepoint devices`

use ridgepoint::AdapterInfo;
use ridgepoint::internal::runtime::adapters_for;
use ridgepoint::internal::units::format;
use ridgepoint::specs::{Match, Table};
use serde_json::{Value, json};

use crate::adapter_args::AdapterArgs;
use crate::failure::Outcome;
use crate::output::{self, Output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    adapter: AdapterArgs,
}

pub fn run(args: &Args, output: Output) -> Outcome {
    let variable = std::env::var("RIDGEPOINT_ADAPTER").ok().filter(|name| !name.trim().is_empty());
    let wanted = args.adapter.adapter.as_deref().or(variable.as_deref());
    let adapters = pollster::block_on(adapters_for(wanted));
    let chosen = AdapterInfo::position(&adapters, wanted)?;
    let why = match (&args.adapter.adapter, &variable) {
        (Some(name), _) => format!("it is the first to match --adapter {name:?}"),
        (None, Some(name)) => format!("it is the first to match RIDGEPOINT_ADAPTER={name:?}"),
        (None, None) if adapters.len() == 1 => "it is the only one".to_owned(),
        (None, None) => "discrete GPUs come before integrated and software ones".into(),
    };

    let described = adapters.iter().enumerate();
    let list: Value = described.clone().map(|(index, adapter)| adapter_json(index, adapter, index == chosen)).collect();
    output.print(&json!({ "format": 1, "adapters": list, "chosen": chosen, "why": why }), || {
        let blocks = described.map(|(index, adapter)| {
            format!("{}\n{}", output::bold(format!("{index}: {adapter}")), output::fields(details(adapter)))
        });
        let caveat =
            if adapters[chosen].is_software() { " It is a software adapter, which runs on the CPU." } else { "" };
        output::paragraphs(blocks.chain([format!("Adapter {chosen} is chosen: {why}.{caveat}")]))
    })
}

fn adapter_json(index: usize, adapter: &AdapterInfo, chosen: bool) -> Value {
    let capabilities = adapter.capabilities();
    json!({
        "index": index,
        "chosen": chosen,
        "name": adapter.name(),
        "backend": adapter.backend().to_string(),
        "kind": adapter.kind().to_string(),
        "software": adapter.is_software(),
        "driver": adapter.driver(),
        "vendor_id": adapter.vendor_id(),
        "device_id": adapter.device_id(),
        "capabilities": {
            "subgroup_width_range": capabilities.subgroups,
            "f16": capabilities.f16,
            "f64": capabilities.f64,
            "matrix_tiles": capabilities.matrix_tile.as_slice(),
            "timestamps": capabilities.timestamps,
            "max_buffer_bytes": capabilities.max_buffer_bytes,
            "max_binding_bytes": capabilities.max_binding_bytes,
            "max_workgroup_bytes": capabilities.max_workgroup_bytes,
            "max_workgroup_size": capabilities.max_workgroup_size,
        },
        "workarounds": capabilities.workarounds.in_force(),
    })
}

fn details(adapter: &AdapterInfo) -> Vec<(&'static str, String)> {
    let capabilities = adapter.capabilities();
    let sheet = Table::builtin().identify(&adapter.into());
    let rows: Vec<_> = sheet.candidates().iter().map(|row| row.name()).collect();
    let datasheet = match sheet.matched() {
        Match::Software => "none, as it is software".to_owned(),
        _ if rows.is_empty() => "not in the table".to_owned(),
        _ => rows.join(" or "),
    };
    let has = |present: bool| if present { "yes" } else { "no" }.to_owned();
    let memory = |bytes: u64| format::memory(bytes as f64);
    let widths = |(least, most): (u32, u32)| format::range(least.into(), most.into(), format::exact) + " wide";
    let (buffer, binding) = (memory(capabilities.max_buffer_bytes), memory(capabilities.max_binding_bytes));
    let (size, shared) = (capabilities.max_workgroup_size, memory(capabilities.max_workgroup_bytes.into()));
    let mut details = vec![
        ("  Driver", Some(adapter.driver()).filter(|driver| !driver.is_empty()).unwrap_or("not given").to_owned()),
        ("  Datasheet", datasheet),
        ("  Subgroups", capabilities.subgroups.map_or(has(false), widths)),
        ("  f16", has(capabilities.f16)),
        ("  f64", has(capabilities.f64)),
        ("  Matrix units", capabilities.matrix_tile.map_or(has(false), |side| format!("{side}x{side} tiles"))),
        ("  Timestamps", has(capabilities.timestamps)),
        ("  Largest buffer", format!("{buffer}, and {binding} in one binding")),
        ("  Largest workgroup", format!("{size} invocations, with {shared} of memory")),
    ];
    let workarounds = capabilities.workarounds.in_force().into_iter();
    details.extend(workarounds.map(|entry| ("  Workaround", format!("{} ({})", entry.why, entry.source))));
    details
}
