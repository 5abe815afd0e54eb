// A team lies within a subgroup, and its members meet by shuffles, with no barrier. Each keeps the softmax of every row.

var<private> rows: array<Row, ROWS>;
var<private> softmaxes: array<Softmax, ROWS>;

// Invocations are numbered by their subgroups, since nothing promises that those are neighbours in the workgroup.
@compute @workgroup_size(WORKGROUP)
fn main(
    @builtin(workgroup_id) group: vec3u,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(num_subgroups) subgroups: u32,
    @builtin(subgroup_invocation_id) in_subgroup: u32,
) {
    attend(group.x, (subgroup * (WORKGROUP / subgroups) + in_subgroup) % WORKGROUP);
}

fn start_softmaxes(work: Work, lane: u32) {
    @unroll for (var r = 0u; r < ROWS; r++) {
        rows[r] = find_row(work, r);
        softmaxes[r].top = LOWEST;
    }
}

// Partners add the same two numbers, so every member gets the same bits.
fn team_sum(share: vec4f) -> vec4f {
    var sum = share;
    sum += subgroupShuffleXor(sum, 1u);
    sum += subgroupShuffleXor(sum, 2u);
    sum += subgroupShuffleXor(sum, 4u);
    #if TEAM == 16
    sum += subgroupShuffleXor(sum, 8u);
    #endif
    return sum;
}

fn weigh(products: array<vec4f, ROWS>, key: u32, lane: u32) {
    @unroll for (var r = 0u; r < ROWS; r++) {
        softmaxes[r] = add_scores(softmaxes[r], to_scores(team_sum(products[r]), find_bias(rows[r], key)));
        weights[r] = softmaxes[r].weights;
        kept[r] = softmaxes[r].kept;
    }
}

fn put_softmaxes(lane: u32) {
    if lane % TEAM == 0u {
        @unroll for (var r = 0u; r < ROWS; r++) {
            factors[lane / TEAM * ROWS + r] = softmaxes[r].top;
            totals[lane / TEAM * ROWS + r] = softmaxes[r].total;
        }
    }
}
