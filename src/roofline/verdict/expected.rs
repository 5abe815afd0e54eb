//! What a healthy device of this kind measures.

use super::Health;
use crate::machine::Machine;
use crate::roofline::Report;
use crate::specs::{Datasheet, Form, Spec, Table};
use crate::units::format::{self, percent};

/// Good tools reach 88 to 95% of a card's listed bandwidth, and 92% of an M1 Pro's. Other integrated GPUs get less.
const LEAST_BANDWIDTH: f64 = 0.78;
const LEAST_APPLE_BANDWIDTH: f64 = 0.7;
const LEAST_SHARED_BANDWIDTH: f64 = 0.55;
/// Listed bandwidths are rounded by up to 2.4%.
const MOST_BANDWIDTH: f64 = 1.03;
/// Shares of the best memory that a chip takes. One channel measures up to a third of it, and two of a slower kind a half.
const ONE_CHANNEL: f64 = 0.33;
const TWO_CHANNELS: f64 = 0.5;
/// The same for the peak rate of memory that is named.
const ONE_NAMED_CHANNEL: f64 = 0.45;
/// A smaller GPU than this may not be able to keep two channels busy.
const SMALL_GPU_FLOPS: f64 = 0.85e12;
const LEAST_F32: f64 = 0.7;
/// Of the rate at a laptop part's lowest power limit, which its maker guarantees.
const LEAST_LAPTOP_F32: f64 = 0.8;
/// Cards boost past their listed clock. A laptop part's may be listed for a low power limit, and nearly double.
const MOST_F32: f64 = 1.35;
const MOST_LAPTOP_F32: f64 = 2.1;

const SUPPLY_FIGURES: &str = "--gpu, --memory or --specs can supply what the table lacks.";
const NAME_MEMORY: &str = "To tell one channel from two, name the memory, as in --memory lpddr5x-7500x128.";

pub(super) struct Expected {
    pub name: String,
    pub form: Option<Form>,
    pub machine: Machine,
    /// Whether the adapter is known to be a discrete GPU.
    pub is_discrete: bool,
    bandwidth: Option<(f64, f64)>,
    f32: Option<(f64, f64)>,
    /// Today's rows for the part, which know more than a saved report's datasheet.
    sheet: Datasheet,
}

/// What one roof says.
pub(super) struct Judgement {
    pub health: Health,
    /// A clause, such as "bandwidth is 94% of the datasheet's".
    pub finding: String,
    /// How to get a verdict, where there is none.
    pub advice: Option<&'static str>,
}

impl Judgement {
    /// `share` is normal from `least` to `most`.
    fn of(share: f64, (least, most): (f64, f64), finding: String) -> Self {
        let health = match share {
            _ if share < least => Health::Low,
            _ if share > most => Health::High,
            _ => Health::Normal,
        };
        Self { health, finding, advice: None }
    }

    fn unjudged(finding: String, advice: &'static str) -> Self {
        Self { health: Health::Unknown, finding, advice: Some(advice) }
    }
}

impl Expected {
    pub fn of(report: &Report) -> Self {
        let (listed, table) = (report.0.datasheet.as_ref(), Table::builtin());
        let sheet = match listed.filter(|listed| listed.name != report.adapter_name().trim()) {
            Some(listed) => table.find(&listed.name),
            None => table.identify(&report.identity()),
        };
        let f32 = listed.and_then(|listed| listed.f32_flops_per_s.range());
        // An earlier table may have had one of the rates that today's spans.
        let spans_it = |(low, high): &(f64, f64)| {
            f32.is_none_or(|own| (low * 0.99..=high * 1.01).contains(&own.0) && own.0 == own.1)
        };
        let today = sheet.f32_flops_per_s().range().filter(|_| f32.is_none() || sheet.form() == Some(Form::Laptop));
        Self {
            name: listed.map_or(sheet.name(), |listed| &listed.name).to_owned(),
            form: listed.and_then(|listed| listed.form).or(sheet.form()),
            machine: report.machine(),
            is_discrete: report.0.adapter.kind == "discrete",
            bandwidth: listed
                .and_then(|listed| listed.bandwidth_bytes_per_s.range())
                .or(sheet.bandwidth_bytes_per_s().range()),
            f32: today.filter(spans_it).or(f32),
            sheet,
        }
    }

    /// Whether the machine's maker or owner chose the memory, and so could have fitted one channel.
    pub fn has_chosen_memory(&self) -> bool {
        self.form == Some(Form::Integrated) && self.sheet.bandwidth_bytes_per_s().range().is_none()
    }

    /// Whether the firmware lists one channel's worth of memory, where the chip takes two.
    pub fn has_one_channel(&self) -> bool {
        let takes_two = |row: &Spec| row.best_memory().is_some_and(|best| best.bus_bits == Some(128));
        self.machine.fitted_memory.is_some_and(|fitted| fitted.bus_bits <= 64) && self.all_rows(takes_two)
    }

    pub fn bandwidth(&self, measured: f64) -> Judgement {
        let best = self.sheet.best_bandwidth_bytes_per_s().range();
        let is_small = self.f32.is_some_and(|(low, _)| low < SMALL_GPU_FLOPS);
        // Firmware may count two modules on one channel, or half of the soldered ones.
        let is_credible = |&fitted: &f64| {
            measured <= fitted * MOST_BANDWIDTH && best.is_some_and(|best| fitted <= best.1 * MOST_BANDWIDTH)
        };
        let fitted = self.machine.fitted_memory.map(|fitted| fitted.bytes_per_s()).filter(is_credible);
        let of_best = |best: f64| {
            format!(
                "bandwidth is {} of the {} that its best memory gives",
                percent(measured / best),
                format::bandwidth(best)
            )
        };
        let judgement = self.against_known_memory(measured, fitted, is_small).unwrap_or_else(|| match best {
            Some((_, best)) if measured >= TWO_CHANNELS * best => {
                Judgement::of(measured / best, (0.0, MOST_BANDWIDTH), of_best(best))
            }
            Some((_, best)) => Judgement::unjudged(of_best(best), NAME_MEMORY),
            None if self.has_chosen_memory() => Judgement::unjudged("bandwidth went unjudged".into(), NAME_MEMORY),
            None => Judgement::unjudged("bandwidth went unjudged".into(), SUPPLY_FIGURES),
        });
        // One channel is low, however well it is used.
        let is_narrow = |&(best, _): &(f64, f64)| match (self.bandwidth, fitted) {
            (Some((_, named)), _) => named < ONE_NAMED_CHANNEL * best,
            (None, Some(_)) => self.has_one_channel(),
            (None, None) => measured < ONE_CHANNEL * best && !is_small,
        };
        match best.filter(is_narrow) {
            Some((best, _)) => Judgement { health: Health::Low, finding: of_best(best), advice: None },
            None => judgement,
        }
    }

    /// By the datasheet's bandwidth, or else by that of the `fitted` memory.
    fn against_known_memory(&self, measured: f64, fitted: Option<f64>, is_small: bool) -> Option<Judgement> {
        let least = match self.form {
            _ if is_small && self.has_chosen_memory() => 0.0,
            Some(Form::Integrated) if self.all_rows(|row| row.vendor() == Some("Apple")) => LEAST_APPLE_BANDWIDTH,
            Some(Form::Integrated) => LEAST_SHARED_BANDWIDTH,
            _ if self.form.is_none() && !self.is_discrete => LEAST_SHARED_BANDWIDTH,
            _ => LEAST_BANDWIDTH,
        };
        let Some((low, high)) = self.bandwidth else {
            let share = measured / fitted?;
            return Some(Judgement::of(
                share,
                (least, MOST_BANDWIDTH),
                format!("bandwidth is {} of the fitted memory's", percent(share)),
            ));
        };
        let slowest = self.sheet.candidates().iter().filter_map(Spec::least_bandwidth_bytes_per_s).fold(low, f64::min);
        let share = measured / measured.max(low).min(high);
        Some(Judgement::of(share, (least * slowest / low, MOST_BANDWIDTH), against_datasheet("bandwidth", share)))
    }

    pub fn f32(&self, measured: f64) -> Judgement {
        let Some((low, high)) = self.f32 else {
            return Judgement::unjudged("f32 went unjudged".into(), SUPPLY_FIGURES);
        };
        let share = measured / measured.max(low).min(high);
        if !(low < high && self.all_rows(Spec::has_clock_range)) {
            let most = if self.form == Some(Form::Laptop) { MOST_LAPTOP_F32 } else { MOST_F32 };
            return Judgement::of(share, (LEAST_F32, most), against_datasheet("f32", share));
        }
        // The clock rises more steeply at low limits, so a straight line between the two ends asks for too little.
        let limits = self.sheet.candidates()[0].power_range_watts().zip(self.machine.power_limit_watts);
        if let Some(((least, most), watts)) = limits {
            let due = low + (high - low) * ((watts - least) / (most - least)).clamp(0.0, 1.0);
            let finding = format!("f32 is {} of the rate to expect at its {watts:.0} W limit", percent(measured / due));
            return Judgement::of(measured / due, (LEAST_LAPTOP_F32, MOST_F32 * high / due), finding);
        }
        let [of_low, of_high] = [low, high].map(|rate| percent(measured / rate));
        let finding =
            format!("f32 is {of_low} of the rate at its lowest power limit and {of_high} of that at its highest");
        Judgement::of(share, (LEAST_LAPTOP_F32, MOST_F32), finding)
    }

    fn all_rows(&self, test: impl Fn(&Spec) -> bool) -> bool {
        !self.sheet.candidates().is_empty() && self.sheet.candidates().iter().all(test)
    }
}

/// `share` is that of the nearest value in the listed range.
fn against_datasheet(roof: &str, share: f64) -> String {
    match share {
        1.0 => format!("{roof} is within the datasheet's range"),
        _ => format!("{roof} is {} of the datasheet's", percent(share)),
    }
}
