//! Why a device's figures are off, and what its owner can do.

use super::expected::Expected;
use crate::machine::{PowerSource, Throttle};
use crate::notes::those_that_hold;
use crate::specs::Form;

pub(super) const OF_HIGH: &str = "Either it is overclocked, the datasheet is another part's (see --gpu and --memory), or \
                                  the working set stayed in a cache.";

const ON_BATTERY: &str = "It ran on battery: plug it in, and measure again.";
const TOO_HOT: &str = "The driver held it back for heat: clear the vents, and raise the fan speed.";
const AT_POWER_LIMIT: &str =
    "The driver held it at its power limit: choose the performance mode, and use the machine's own charger.";
const HEAT_OR_POWER: &str = "That points to heat or a power limit: clear the vents, and choose the performance mode.";
const ONE_CHANNEL: &str =
    "The memory is single-channel: a second module, if one can be fitted, would double the decoding rate.";
const PROBABLY_ONE_CHANNEL: &str =
    "The memory is probably single-channel, and a second channel would double the decoding rate.";

/// The causes that the facts show, or else the likely ones that they do not rule out.
pub(super) fn of_low(expected: &Expected, is_memory_low: bool, has_fallen: bool) -> Vec<String> {
    let Expected { machine, form, .. } = expected;
    let is_channel_suspect = is_memory_low && !has_fallen && expected.has_chosen_memory();
    let is_on_battery = machine.power_source == Some(PowerSource::Battery);
    let shown = [
        (is_channel_suspect && expected.has_one_channel(), ONE_CHANNEL),
        (is_on_battery, ON_BATTERY),
        (is_channel_suspect && machine.fitted_memory.is_none() && !is_on_battery, PROBABLY_ONE_CHANNEL),
        (machine.throttle == Some(Throttle::Heat), TOO_HOT),
        (machine.throttle == Some(Throttle::Power) && !is_on_battery && !is_channel_suspect, AT_POWER_LIMIT),
        (has_fallen && machine.throttle <= Some(Throttle::None), HEAT_OR_POWER),
    ];
    let shown = those_that_hold(&shown);
    if !shown.is_empty() {
        return shown;
    }
    let may_have_battery = machine.power_source.is_none() && !matches!(form, Some(Form::Desktop | Form::Datacenter));
    let likely = [
        (may_have_battery, "running on battery (plug it in)"),
        (true, "a power-saving mode"),
        (machine.throttle.is_none(), "heat (try --sustain 2m)"),
        (true, "another program on the GPU"),
        (!expected.is_discrete && *form != Some(Form::Integrated), "the wrong adapter (see `ridgepoint devices`)"),
    ];
    vec![format!("Likely causes: {}.", those_that_hold(&likely).join(", "))]
}

/// What may still cost speed, though no roof is low.
pub(super) fn remarks(expected: &Expected) -> Vec<String> {
    those_that_hold(&[
        (
            expected.machine.power_source == Some(PowerSource::Battery),
            "It ran on battery, and may be faster plugged in.",
        ),
        (expected.machine.throttle == Some(Throttle::Heat), TOO_HOT),
    ])
}
