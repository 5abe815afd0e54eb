// 210 bytes for eight chunks: 128 bytes of low nibbles, 64 bytes with the two high bits, a signed scale for each slice,
// and an f16 factor. The six bits are a value plus 32.

const T_SIGNED = false;

struct T_Header {
    // Of the low and of the high bits.
    addresses: vec2u,
    shifts: vec2u,
    scales: vec2f,
}

fn T_header(index: u32) -> T_Header {
    let block = index / 256u * 210u;
    let chunk = index / 32u % 8u;
    return T_Header(
        vec2(block + chunk / 4u * 64u + chunk % 2u * 32u, block + 128u + chunk / 4u * 32u),
        vec2(chunk / 2u % 2u * 4u, chunk % 4u * 2u),
        T_half(block + 208u) * signed_bytes(T_bytes(block + 192u + 2u * chunk)).xy,
    );
}

fn T_slice_of(header: T_Header, which: u32) -> Slice {
    let low = nibbles(T_even_words(header.addresses.x + 16u * which), header.shifts.x);
    let high = (T_even_words(header.addresses.y + 16u * which) >> vec4(header.shifts.y)) & vec4(0x03030303u);
    let scale = header.scales[which];
    return Slice(low | (high << vec4(4u)), scale, -32.0 * scale);
}
