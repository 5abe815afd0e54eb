// Finishing sums and storing them: activation(alpha * sum + bias) * gate + residual.

// Takes the sums of up to `width` neighbours in a row. Whatever lies outside the matrix is dropped.
fn store(tile: Tile, row: u32, column: u32, width: u32, sums: vec4f) {
    if row >= params.rows || column >= params.columns {
        return;
    }
    let count = min(width, params.columns - column);
    let at = vec2(column, row);
    var values = params.alpha * sums;
    #if bias is defined
    values += bias_quad(tile.bias + dot(params.bias.inner.xy, at), params.bias.inner.x, count);
    #endif
    values = activation(values);
    #if c is defined
    values *= sums.zwzw;
    #endif
    #if residual is defined
    values += residual_quad(tile.residual + dot(params.residual.inner.xy, at), params.residual.inner.x, count);
    #endif
    out_put_quad(tile.out + dot(params.out.inner.xy, at), params.out.inner.x, count, values);
}
