// Rows of `params.length` elements along each tensor's last axis, in quads. `start` is the index of a row's first
// element. A read beyond the row gives some other value instead of branching, so that a kernel's loads can all be in
// flight at once.

// Which of the four elements from `column` are within the row.
fn within_row(column: u32) -> vec4<bool> {
    return column + vec4(0u, 1u, 2u, 3u) < vec4(params.length);
}

#for T in inputs
fn T_in_row(start: u32, wanted: u32) -> vec4<T_Scalar> {
    let column = min(wanted, (params.length - 1u) & ~3u);
    let step = select(params.T.inner.x, 1u, T_ALIGNED);
    return T_quad(start + column * step, step, min(params.length - column, 4u));
}
#endfor

fn out_put_in_row(start: u32, column: u32, values: vec4<out_Scalar>) {
    if column < params.length {
        let step = select(params.out.inner.x, 1u, out_ALIGNED);
        out_put_quad(start + column * step, step, min(params.length - column, 4u), values);
    }
}
