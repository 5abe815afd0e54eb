// The entry point of a kernel whose invocations work alone. The kernel gives `params.count`, and `invocation_main`, which
// is called with each number below that.

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let number = (params.first_group + group.x) * WORKGROUP + lane;
    if number < params.count {
        invocation_main(number);
    }
}
