//! `--counts`: a table of what each kernel asks of the hardware.

use std::collections::HashSet;

use simulator::{Options, count};

use crate::trials::Trial;
use crate::{Args, Result, table};

const HEADINGS: &[&str] = &[
    "Case and variant (* is a default)",
    "Shader",
    "GPU",
    ">Width",
    ">Lines",
    ">Loaded/used",
    ">Conflict",
    ">Barriers",
    ">Active",
];

const LEGEND: &str = "These are counts from the simulator, and no timings.
Lines: the 128-byte lines that one workgroup's loads and stores touch, each counted whenever a subgroup touches it.
Loaded/used: the bytes that the sampled workgroups load, for each distinct byte among them.
Conflict: the turns that the worst access to workgroup memory takes, with 32 banks of 4 bytes. 1 is no conflict.
Barriers: those that one workgroup passes. Active: the share of lanes that take part in an operation.";

pub fn print(trials: &[Trial], args: &Args) -> Result {
    let (mut rows, mut counted) = (Vec::new(), HashSet::new());
    for trial in trials {
        for dispatch in trial.dispatches.iter().filter(|it| counted.insert((&trial.case.name, &it.kernel, trial.width)))
        {
            let counts = count(dispatch, Options { sample: Some(args.sample.get()), ..args.options(trial.width) })?;
            let each = |total: u64| format!("{:.0}", total as f64 / counts.workgroups as f64);
            let (loaded, used) = (counts.total(|it| it.loaded_bytes), counts.total(|it| it.used_bytes));
            rows.push(vec![
                format!("{} {}{}", trial.case.name, trial.variants.join(" "), if trial.is_default { "*" } else { "" }),
                dispatch.kernel.name().to_owned(),
                trial.preset.to_owned(),
                trial.width.to_string(),
                each(counts.total(|it| it.lines)),
                if used == 0 { "-".to_owned() } else { format!("{:.2}", loaded as f64 / used as f64) },
                counts.worst_conflict.as_ref().map_or("-".to_owned(), |conflict| conflict.ways.to_string()),
                each(counts.barriers),
                format!("{:.0}%", 100.0 * counts.active_share()),
            ]);
        }
    }
    println!("{}\n\n{LEGEND}", table(HEADINGS, rows));
    Ok(())
}
