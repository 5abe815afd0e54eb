//! Reading a compiler's assembly: finding the loop over the depth, and sorting its instructions by kind.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::Vendor;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    /// With the multiply-adds that it does for each lane.
    MultiplyAdd(usize),
    Arithmetic,
    Storage,
    Workgroup,
    /// Branches, waits, and work that is done once for a subgroup.
    Other,
}

use Kind::{Arithmetic, MultiplyAdd, Other, Storage, Workgroup};

/// The instructions of a loop, each counted once.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mix {
    pub all: usize,
    pub multiply_add: usize,
    pub arithmetic: usize,
    pub storage: usize,
    pub workgroup: usize,
    /// The multiply-adds that its `multiply_add` instructions do for each lane.
    pub products: usize,
    /// Whether it holds a loop that the compiler did not unroll, whose turns are not known.
    pub has_inner_loop: bool,
}

impl Mix {
    /// That of the smallest loop which reads storage and does nearly all the multiply-adds that any loop does. A matmul's
    /// is the loop over the depth with its staging, and attention's the loop over the keys.
    pub fn of_main_loop(vendor: Vendor, listing: &str, width: usize) -> Option<Self> {
        let (mut kinds, mut labels, mut loops) = (Vec::new(), HashMap::new(), Vec::<Range<usize>>::new());
        let mut blocks = Vec::new();
        for line in listing.lines() {
            blocks.extend(Block::starting_with(line, kinds.len()));
            if let Some(label) = label(line) {
                labels.insert(label, kinds.len());
            } else if let Some((name, repeats)) = instruction(vendor, line) {
                kinds.extend(std::iter::repeat_n(kind(vendor, name, line, width), repeats));
                let is_branch =
                    ["while", "bra", "br", "jump", "s_branch", "s_cbranch"].iter().any(|it| name.starts_with(it));
                let target = line.split([' ', '#']).find_map(|word| labels.get(word)).filter(|_| is_branch);
                loops.extend(target.map(|&start| start..kinds.len()));
            }
        }
        let mix = |range: &Range<usize>| {
            let has_inner_loop = loops.iter().any(|inner| range.start < inner.start && inner.end <= range.end);
            Self { has_inner_loop, ..Self::of(on_the_way_round(range, &blocks).map(|place| kinds[place])) }
        };
        let mixes: Vec<_> = loops.iter().map(mix).filter(|mix| mix.storage > 0).collect();
        let most = mixes.iter().map(|mix| mix.products).max()?;
        mixes.into_iter().filter(|mix| 5 * mix.products >= 4 * most).min_by_key(|mix| mix.all)
    }

    fn of(kinds: impl Iterator<Item = Kind>) -> Self {
        let mut mix = Self::default();
        for kind in kinds {
            mix.all += 1;
            match kind {
                MultiplyAdd(products) => {
                    (mix.multiply_add, mix.products) = (mix.multiply_add + 1, mix.products + products)
                }
                Arithmetic => mix.arithmetic += 1,
                Storage => mix.storage += 1,
                Workgroup => mix.workgroup += 1,
                Other => {}
            }
        }
        mix
    }
}

/// A block of NVIDIA's listing. They are numbered in order.
struct Block {
    first_instruction: usize,
    predecessors: Vec<usize>,
}

impl Block {
    /// The one whose first line is `line`, such as `block 3 L7 [1, 2] -> {`.
    fn starting_with(line: &str, first_instruction: usize) -> Option<Self> {
        let (list, _) = line.strip_prefix("block")?.split_once('[')?.1.split_once(']')?;
        Some(Self { first_instruction, predecessors: list.split(", ").flat_map(str::parse).collect() })
    }
}

/// The instructions of `range` from which its end can be reached. NVIDIA's compiler may put what follows a loop within it.
fn on_the_way_round(range: &Range<usize>, blocks: &[Block]) -> impl Iterator<Item = usize> {
    let block_of = |place: usize| blocks.iter().rposition(|block| block.first_instruction <= place);
    let mut reached = HashSet::from([block_of(range.start)]);
    let mut pending = Vec::from_iter(block_of(range.end - 1));
    while let Some(block) = pending.pop() {
        if reached.insert(Some(block)) {
            pending.extend(&blocks[block].predecessors);
        }
    }
    range.clone().filter(move |&place| reached.contains(&block_of(place)))
}

/// NVIDIA's blocks have their label third, and the others' labels are as `L7:`.
fn label(line: &str) -> Option<&str> {
    if line.starts_with("block") {
        line.split(' ').nth(2)
    } else {
        line.strip_suffix(':').filter(|it| !it.contains(' '))
    }
}

/// The name of the instruction on `line`, and how many times it is issued.
fn instruction(vendor: Vendor, line: &str) -> Option<(&str, usize)> {
    let code = line.split("//").next()?.split(';').next()?;
    let code = if vendor == Vendor::Nvidia { code.split_once(" = ").map_or(code, |parts| parts.1) } else { code };
    // Predicates and flags come before the name, in brackets or after an @.
    let mut words = code.split_whitespace().filter(|word| !word.starts_with('@'));
    let name = words.find_map(|word| word.rsplit(')').next().filter(|name| name.starts_with(char::is_alphabetic)))?;
    let repeats = code.split_once("(rpt").and_then(|(_, rest)| rest[..1].parse::<usize>().ok());
    Some((name, 1 + repeats.unwrap_or(0)))
}

fn kind(vendor: Vendor, name: &str, line: &str, width: usize) -> Kind {
    let is = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    match vendor {
        Vendor::Amd if is(&["v_wmma"]) => MultiplyAdd(16 * 16 * 16 / width),
        Vendor::Amd if is(&["v_dot4"]) => MultiplyAdd(4),
        Vendor::Amd if is(&["v_dot2", "v_pk_fma"]) => MultiplyAdd(2),
        Vendor::Amd if is(&["v_dual"]) && line.contains("v_dual_fma") => {
            MultiplyAdd(line.matches("v_dual_fma").count())
        }
        Vendor::Amd if is(&["v_fma", "v_mac_f", "v_mad_f", "v_mad_mix"]) => MultiplyAdd(1),
        Vendor::Amd if is(&["v_"]) => Arithmetic,
        Vendor::Amd if is(&["buffer_", "global_", "scratch_"]) => Storage,
        Vendor::Amd if is(&["ds_"]) => Workgroup,
        Vendor::Amd => Other,

        Vendor::Intel if is(&["dpas"]) => MultiplyAdd(8 * 16 * if line.contains("(16)") { 16 } else { 8 } / width),
        Vendor::Intel if is(&["dp4a"]) => MultiplyAdd(4),
        Vendor::Intel if is(&["mad"]) && (line.contains(":f") || line.contains(":hf")) => MultiplyAdd(1),
        Vendor::Intel if is(&["send.slm"]) || line.contains("bti(254)") => Workgroup,
        Vendor::Intel if is(&["send.hdc", "send.ugm", "send.smpl"]) => Storage,
        Vendor::Intel if is(&["send", "sync", "if", "else", "endif", "while", "break", "cont", "halt"]) => Other,

        Vendor::Nvidia if is(&["hmma"]) => MultiplyAdd(16 * 8 * if name.contains("k16") { 16 } else { 8 } / width),
        Vendor::Nvidia if is(&["idp4"]) => MultiplyAdd(4),
        Vendor::Nvidia if is(&["hfma2"]) => MultiplyAdd(2),
        Vendor::Nvidia if is(&["ffma"]) => MultiplyAdd(1),
        Vendor::Nvidia if is(&["ld.shared", "st.shared", "ldsm", "atom.shared"]) => Workgroup,
        Vendor::Nvidia if is(&["ld.", "st.", "atom"]) => Storage,
        Vendor::Nvidia if is(&["b", "nop", "membar", "ldc"]) || line.trim_start().starts_with('u') => Other,

        Vendor::Adreno if is(&["dp4acc"]) => MultiplyAdd(4),
        Vendor::Adreno if is(&["mad.f"]) => MultiplyAdd(1),
        Vendor::Adreno if is(&["ldl", "stl"]) => Workgroup,
        Vendor::Adreno if is(&["isam", "ldib", "stib", "ldg", "stg", "ldp", "stp"]) => Storage,
        Vendor::Adreno if is(&["nop", "br", "jump", "pred", "bar", "fence", "ldc"]) => Other,
        _ => Arithmetic,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each listing has the same loop: a load, a store to workgroup memory, an addition, two multiply-adds and a branch.
    #[test]
    fn each_vendors_listing_is_read() {
        let amd = "BB0:\n\tv_fma_f32 v0 ; 00\nBB1:\n\tbuffer_load_b128 v[0:3] ; 00\n\tds_store_b32 v1\n\tv_add_f32_e32 v1\n\
            \tv_fmac_f32_e32 v1\n\tv_fma_mix_f32 v1\n\ts_branch BB1 ; 00\n";
        let intel = "L0:\n  send.hdc1 (8) r1 // untyped_read:x simd8 (8) bti(4)\n  send.hdc1 (8) null // write bti(254)\n\
            (W)     add (8) r2\n  mad (8) r3:f\n(f0.0) mad (8) r4:f\n  while (8) L0\n";
        let nvidia = "block.u 0 L5 [0] -> {\n  @p0 r0 = ld.global.a64.b32 [r2]\n  st.shared.b32 [r1] r0\n  r1 = iadd3 r1\n\
            r2 = ffma r1 // delay=1\n  r3 = ffma r1\n  bra !up0 L5\n} -> [2, 1]\n";
        let adreno = "; a remark\nl4:\nisam.v (u32)(xyzw)r0.x\n(sy)stl.u32 l[r1.x]\nadd.u r1.x\n\
            (ss)(rpt1)mad.f32 r13.z, (r)r27.z\n(jp)br !p0.y, #l4\n";
        let expected = Mix {
            all: 6,
            multiply_add: 2,
            arithmetic: 1,
            storage: 1,
            workgroup: 1,
            products: 2,
            has_inner_loop: false,
        };
        for (vendor, listing) in
            [(Vendor::Amd, amd), (Vendor::Intel, intel), (Vendor::Nvidia, nvidia), (Vendor::Adreno, adreno)]
        {
            assert_eq!(Mix::of_main_loop(vendor, listing, 32), Some(expected), "{vendor:?}");
        }
    }

    #[test]
    fn what_follows_a_loop_is_no_part_of_it_wherever_it_lies() {
        let listing = "block 0 L0 [2] -> {\n  r0 = ld.global [r2]\n  @p0 bra L2\n} -> [1, 2]\n\
            block 1 L1 [0] -> {\n  st.global [r2] r1\n  exit\n} -> []\n\
            block 2 L2 [0] -> {\n  r1 = ffma r0\n  bra L0\n} -> [0]\n";
        let mix = Mix::of_main_loop(Vendor::Nvidia, listing, 32).unwrap();
        assert_eq!((mix.all, mix.storage, mix.products), (4, 1, 1));
    }

    #[test]
    fn the_main_loop_has_its_staging_and_not_the_epilogue() {
        let listing = "BB0:\n\ts_nop\nBB1:\n\tbuffer_load_b32\nBB2:\n\tv_wmma_f32\n\ts_branch BB2\n\ts_branch BB1\n\
            \tv_fma_f32\n\tbuffer_store_b32\n\ts_branch BB0\n";
        let mix = Mix::of_main_loop(Vendor::Amd, listing, 64).unwrap();
        assert_eq!((mix.all, mix.products, mix.has_inner_loop), (4, 64, true));
        assert_eq!(Mix::of_main_loop(Vendor::Amd, "BB0:\n\ts_endpgm\n", 64), None);
    }
}
