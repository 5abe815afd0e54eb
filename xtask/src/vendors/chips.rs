//! The GPUs that Mesa can be made to compile for.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Vendor {
    Intel,
    Nvidia,
    Apple,
    Adreno,
    Amd,
}

impl Vendor {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

use Vendor::{Adreno, Amd, Apple, Intel, Nvidia};

/// One GPU. It prints as the name of its driver, such as `intel:tgl`.
#[derive(Clone, Copy, Debug)]
pub struct Chip {
    pub vendor: Vendor,
    pub name: &'static str,
    /// What the vendor's mock device knows it by.
    pub id: &'static str,
}

const fn chip(vendor: Vendor, name: &'static str, id: &'static str) -> Chip {
    Chip { vendor, name, id }
}

pub const CHIPS: [Chip; 26] = [
    // The PCI id, the cores, and the EUs in each.
    chip(Intel, "kbl", "5917 3 8"),
    chip(Intel, "tgl", "9a49 6 16"),
    chip(Intel, "adl", "46a6 6 16"),
    chip(Intel, "mtl", "7d55 8 16"),
    chip(Intel, "arl", "7d51 8 16"),
    chip(Intel, "lnl", "64a0 8 8"),
    chip(Intel, "ptl", "b080 12 8"),
    chip(Intel, "dg2", "5690 32 16"),
    chip(Intel, "bmg", "e20b 20 8"),
    // The chipset, in hexadecimal.
    chip(Nvidia, "tu106", "166"),
    chip(Nvidia, "ga107", "177"),
    chip(Nvidia, "ad107", "197"),
    chip(Nvidia, "gb206", "1b6"),
    // The mock device is no other.
    chip(Apple, "m1", ""),
    chip(Adreno, "660", "660"),
    chip(Adreno, "730", "730"),
    chip(Adreno, "740", "740"),
    chip(Adreno, "750", "750"),
    chip(Adreno, "830", "830"),
    chip(Amd, "renoir", "renoir"),
    chip(Amd, "navi21", "navi21"),
    chip(Amd, "rembrandt", "rembrandt"),
    chip(Amd, "navi33", "navi33"),
    chip(Amd, "gfx1103", "phoenix"),
    chip(Amd, "gfx1150", "strix1"),
    chip(Amd, "gfx1201", "gfx1201"),
];

/// Those that are compiled for unless others are named: two of Intel's and of AMD's, and one of each other vendor's.
pub const LAPTOP_CHIPS: [&str; 7] = ["tgl", "lnl", "m1", "740", "ad107", "gfx1150", "gfx1201"];

impl Chip {
    pub fn named(name: &str) -> Option<Self> {
        CHIPS.iter().copied().find(|chip| chip.name == name)
    }
}

impl fmt::Display for Chip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.vendor.name(), self.name)
    }
}
