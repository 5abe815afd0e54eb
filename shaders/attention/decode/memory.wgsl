// The members of a team meet in workgroup memory, at two barriers a step. Their shares of the products lie in `shares`,
// and a row's softmax is kept by one of them: member m has rows m, m + TEAM and so on.

const OWN_ROWS = (ROWS + TEAM - 1u) / TEAM;

// By team and then by row.
var<workgroup> team_weights: array<vec4f, TEAMS * ROWS>;

var<private> rows: array<Row, OWN_ROWS>;
var<private> softmaxes: array<Softmax, OWN_ROWS>;

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    attend(group.x, lane);
}

fn start_softmaxes(work: Work, lane: u32) {
    @unroll for (var i = 0u; i < OWN_ROWS; i++) {
        rows[i] = find_row(work, lane % TEAM + i * TEAM);
        softmaxes[i].top = LOWEST;
    }
}

fn weigh(products: array<vec4f, ROWS>, key: u32, lane: u32) {
    let member = lane % TEAM;
    let first = lane / TEAM * ROWS;
    @unroll for (var r = 0u; r < ROWS; r++) {
        shares[r * WORKGROUP + lane] = products[r];
    }
    workgroupBarrier();
    @unroll for (var i = 0u; i < OWN_ROWS; i++) {
        let r = member + i * TEAM;
        if r < ROWS {
            var whole = vec4f();
            @unroll for (var other = 0u; other < TEAM; other++) {
                whole += shares[r * WORKGROUP + lane - member + (member + other) % TEAM];
            }
            softmaxes[i] = add_scores(softmaxes[i], to_scores(whole, find_bias(rows[i], key)));
            team_weights[first + r] = softmaxes[i].weights;
            factors[first + r] = softmaxes[i].kept;
        }
    }
    workgroupBarrier();
    @unroll for (var r = 0u; r < ROWS; r++) {
        weights[r] = team_weights[first + r];
        kept[r] = factors[first + r];
    }
}

fn put_softmaxes(lane: u32) {
    @unroll for (var i = 0u; i < OWN_ROWS; i++) {
        let r = lane % TEAM + i * TEAM;
        if r < ROWS {
            factors[lane / TEAM * ROWS + r] = softmaxes[i].top;
            totals[lane / TEAM * ROWS + r] = softmaxes[i].total;
        }
    }
}
