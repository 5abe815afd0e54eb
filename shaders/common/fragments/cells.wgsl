// Stores a quad in the array of cells `T_cells`, from cell `first`.

fn T_put_cells(first: u32, quad: vec4<Element>) {
    #if SCALAR_FRAGMENTS
    T_cells[first] = quad.x;
    T_cells[first + 1u] = quad.y;
    T_cells[first + 2u] = quad.z;
    T_cells[first + 3u] = quad.w;
    #else
    T_cells[first] = quad;
    #endif
}
