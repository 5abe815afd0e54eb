use std::fmt;
use std::str::FromStr;

use super::formulas::bus_bandwidth;
use super::name::words;
use crate::units::parse;
use crate::{Error, Result};

/// The memory that a machine's maker fitted, which sets an integrated GPU's bandwidth.
///
/// It parses from the transfer rate in MT/s and the bus width in bits, or from a bandwidth.
///
/// ```
/// use ridgepoint::specs::Memory;
///
/// for text in ["lpddr5x-7500x128", "DDR5-7500 dual channel", "120 GB/s"] {
///     assert_eq!(text.parse::<Memory>()?.bandwidth_bytes_per_s(), 120e9);
/// }
/// # Ok::<(), ridgepoint::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Memory {
    description: String,
    bytes_per_s: f64,
    /// Unknown if only a bandwidth was given.
    pub(crate) bus_bits: Option<u32>,
}

impl Memory {
    /// The peak bandwidth.
    pub fn bandwidth_bytes_per_s(&self) -> f64 {
        self.bytes_per_s
    }

    /// As a file of format 1 means it, where four channels are 256 bits.
    pub(super) fn stored(text: &str) -> Result<Self> {
        text.parse().or_else(|error| {
            let memory = text.to_lowercase().replace("quad", " 256 ").parse().map_err(|_| error)?;
            log::warn!("{text:?} is read as 256 bits; if its channels are 32 bits each, write x128");
            Ok(memory)
        })
    }
}

impl FromStr for Memory {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let words = words(text);
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let (bytes_per_s, bus_bits) = match words.as_slice() {
            [.., "gb" | "tb" | "mb" | "gib", "s"] | [.., "gbps"] => (parse::bandwidth(text)?, None),
            [_, "gb" | "gib" | "g"] => {
                let takes =
                    "a speed such as lpddr5x-7500x128. The size of the system's memory is --ram, and the GPU's --vram";
                return Err(Error::invalid("memory", format!("{text:?}"), takes));
            }
            words => {
                let (transfers_per_s, bus_bits) =
                    rate_and_width(words).map_err(|takes| Error::invalid("memory", format!("{text:?}"), takes))?;
                (bus_bandwidth(transfers_per_s, bus_bits), Some(bus_bits))
            }
        };
        Ok(Self { description: text.trim().to_owned(), bytes_per_s, bus_bits })
    }
}

impl fmt::Display for Memory {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.description)
    }
}

/// The transfers a second, and the bits in each.
fn rate_and_width(words: &[&str]) -> Result<(f64, u32), &'static str> {
    const TAKES: &str = "a type, a rate in MT/s and a bus width in bits, such as lpddr5x-7500x128, or a bandwidth \
                         such as 120GB/s";
    let has_wide_channels = matches!(words, ["ddr", "3" | "4", ..]);
    let words = match words {
        ["ddr" | "lpddr" | "gddr" | "hbm", generation, rest @ ..] if generation.len() == 1 => rest,
        words => words,
    };
    let filler = ["x", "e", "mt", "mts", "s", "mhz", "bit", "bits", "channel", "channels"];
    let words: Vec<&str> = words.iter().copied().filter(|word| !filler.contains(word)).collect();
    let (rate, bus_bits) = match *words.as_slice() {
        [rate, "single"] => (rate, 64),
        [rate, "dual"] => (rate, 128),
        [rate, "quad"] if has_wide_channels => (rate, 256),
        [_, "quad"] => {
            return Err(
                "the bus width in bits, since \"quad channel\" is ambiguous: laptop tools often count channels of \
                        32 bits, which is x128, and four of 64 bits are x256",
            );
        }
        [rate, bits] => (rate, bits.parse().map_err(|_| TAKES)?),
        [rate] if rate.parse::<u32>().is_ok() => {
            return Err("the bus width too, as in ddr5-5600x128: one channel is 64 bits and two are 128");
        }
        _ => return Err(TAKES),
    };
    let rate: f64 = rate.parse().map_err(|_| TAKES)?;
    if !(200.0..=100_000.0).contains(&rate) {
        return Err("a rate of 200 to 100,000 MT/s, as in lpddr5x-7500x128");
    }
    if !(16..=65_536).contains(&bus_bits) || bus_bits % 16 != 0 {
        return Err("a bus width in bits, a multiple of 16: one channel is 64 bits and two are 128");
    }
    Ok((rate * 1e6, bus_bits))
}
