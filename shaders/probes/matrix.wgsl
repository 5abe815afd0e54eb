// The matrix units alone. Each subgroup adds the product of two f16 tiles to CHAINS f32 tiles, over and over. The
// tiles hold small integers, so the sums are exact and count the products. No subgroup width is assumed: the kernel
// reports how many subgroups a workgroup got.

enable f16;
enable wgpu_cooperative_matrix;

struct Params {
    first_group: u32,
    steps: u32,
}

const AREA = TILE * TILE;

alias Left = coop_mat{{ TILE }}x{{ TILE }}<f16, A>;
alias Right = coop_mat{{ TILE }}x{{ TILE }}<f16, B>;
alias Sums = coop_mat{{ TILE }}x{{ TILE }}<f32, C>;

@group(0) @binding(0) var<uniform> params: Params;
// CHAINS left tiles, and then the right one.
@group(0) @binding(1) var<storage, read> tiles: array<f32>;
@group(0) @binding(2) var<storage, read_write> out: array<f32>;
@group(0) @binding(3) var<storage, read_write> subgroup_count: array<u32>;

var<workgroup> operands: array<f16, (CHAINS + 1u) * AREA>;
var<workgroup> sums: array<f32, SUBGROUPS * AREA>;

@compute @workgroup_size(WORKGROUP)
fn main(
    @builtin(workgroup_id) group: vec3u,
    @builtin(local_invocation_index) lane: u32,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(num_subgroups) subgroups: u32,
) {
    for (var at = lane; at < ((CHAINS + 1u) * AREA); at += WORKGROUP) {
        operands[at] = f16(tiles[at]);
    }
    for (var at = lane; at < AREA; at += WORKGROUP) {
        sums[at] = 1.0;
    }
    workgroupBarrier();
    let right = coopLoadT<Right>(&operands[CHAINS * AREA], TILE);
    #for chain in range(CHAINS)
    let left{{ chain }} = coopLoadT<Left>(&operands[{{ chain }}u * AREA], TILE);
    var sum{{ chain }} = coopLoadT<Sums>(&sums[0], TILE);
    #endfor
    for (var step = 0u; step < params.steps; step++) {
        #for turn in range(ROUNDS * CHAINS)
            #set chain = turn % CHAINS
        sum{{ chain }} = coopMultiplyAdd(left{{ chain }}, right, sum{{ chain }});
        #endfor
    }

    let own = min(subgroup, (SUBGROUPS - 1u)) * AREA;
    var total = 0.0;
    #for chain in range(CHAINS)
    workgroupBarrier();
    coopStoreT(sum{{ chain }}, &sums[own], TILE);
    workgroupBarrier();
    total += sums[own + lane % AREA];
    #endfor
    let invocation = (params.first_group + group.x) * WORKGROUP + lane;
    out[invocation] = total;
    if invocation == 0u {
        subgroup_count[0] = subgroups;
    }
}
