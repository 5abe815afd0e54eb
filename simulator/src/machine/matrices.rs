//! Cooperative matrices, which a whole subgroup loads, multiplies and stores together.

use half::f16;

use super::memory::{Kind, Memory};
use super::shadow::Party;
use super::subgroup::Subgroup;
use crate::code::{Fragment, Leaf, Tile};
use crate::fault::{FaultKind, Finding, Result, Site};

impl Subgroup<'_> {
    pub fn load_fragment(&mut self, memory: &mut Memory, fragment: &Fragment, tile: &Tile) -> Result {
        let addresses = self.touch_tile(memory, fragment, tile, Kind::Read)?;
        let (bytes, leaf) = (memory.bytes(tile.at.variable), fragment.element());
        self.set(fragment, addresses.into_iter().map(|address| leaf.read(&bytes[address..])));
        Ok(())
    }

    pub fn store_fragment(&self, memory: &mut Memory, fragment: &Fragment, tile: &Tile) -> Result {
        let addresses = self.touch_tile(memory, fragment, tile, Kind::Write)?;
        let (bytes, leaf) = (memory.bytes_mut(tile.at.variable), fragment.element());
        let elements = addresses.into_iter().zip(self.elements(fragment));
        elements.for_each(|(address, value)| leaf.write(&mut bytes[address..], value.to_bits()));
        Ok(())
    }

    pub fn multiply_fragments(&mut self, [result, a, b, c]: &[Fragment; 4], site: Site) -> Result {
        self.require_all_lanes(site)?;
        let ([a, b, mut sums], side) = ([a, b, c].map(|fragment| self.elements(fragment)), result.side);
        for (sums, factors) in sums.chunks_mut(side).zip(a.chunks(side)) {
            for (factor, row) in factors.iter().zip(b.chunks(side)) {
                sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += factor * value);
            }
        }
        let rounded = |sum: f32| if result.is_f16 { f16::from_f32(sum).to_f32() } else { sum };
        self.set(result, sums.into_iter().map(|sum| rounded(sum).to_bits()));
        Ok(())
    }

    /// Checks and counts an access to `tile`, and returns the address of each element in row-major order.
    fn touch_tile(&self, memory: &mut Memory, fragment: &Fragment, tile: &Tile, kind: Kind) -> Result<Vec<usize>> {
        let (site, leaf, side) = (tile.at.site, fragment.element(), fragment.side);
        self.require_all_lanes(site)?;
        let [dynamic, stride] = [tile.at.dynamic, tile.stride].map(|register| &self.registers[register][..self.width]);
        if [dynamic, stride].iter().any(|words| words.iter().any(|&word| word != words[0])) {
            return Err(Finding::at(
                site,
                FaultKind::Divergent,
                "a subgroup's lanes give different addresses or strides",
            ));
        }
        let (start, stride) = (tile.at.offset as usize + dynamic[0] as usize, stride[0] as usize);
        // Vulkan's rule. Metal has none.
        let widest = (side * leaf.bytes()).min(16);
        let is_aligned = start.is_multiple_of(widest) && stride.is_multiple_of(widest);
        let alignment = if self.aligns_fragments || is_aligned { widest } else { leaf.bytes() };
        if !start.is_multiple_of(alignment) || !stride.is_multiple_of(alignment) {
            let detail =
                format!("the start, {start}, and the stride, {stride}, must be multiples of {alignment} bytes");
            return Err(Finding::at(site, FaultKind::Misaligned, detail));
        }
        let [down, across] = if tile.row_major { [stride, leaf.bytes()] } else { [leaf.bytes(), stride] };
        let address = |element: usize| start + element / side * down + element % side * across;

        // Whole aligned runs are checked, since a variable's grain may hold several elements.
        let run = Leaf { components: (alignment / leaf.bytes()) as u8, ..leaf };
        let runs =
            (0..side).flat_map(|line| (0..side * leaf.bytes()).step_by(alignment).map(move |at| line * stride + at));
        memory.access(tile.at, run, kind, runs.map(|offset| (Party::matrix_of(self.number), start + offset)))?;
        Ok((0..side * side).map(address).collect())
    }

    fn require_all_lanes(&self, site: Site) -> Result {
        if self.active.count_ones() as usize == self.width {
            Ok(())
        } else {
            Err(self.divergence(site, "matrix operation"))
        }
    }

    fn elements(&self, fragment: &Fragment) -> Vec<f32> {
        let words = fragment.registers.iter().flat_map(|&register| &self.registers[register][..self.width]);
        words.take(fragment.side * fragment.side).map(|&word| f32::from_bits(word)).collect()
    }

    fn set(&mut self, fragment: &Fragment, words: impl Iterator<Item = u32>) {
        for (element, word) in words.enumerate() {
            self.registers[fragment.registers[element / self.width]][element % self.width] = word;
        }
    }
}
