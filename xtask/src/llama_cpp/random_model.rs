//! A GGUF file of a Llama with random f16 weights and no vocabulary, which is enough for a benchmark.

/// The sizes of a Llama.
#[derive(Clone, Copy)]
pub struct Shape {
    pub layers: u32,
    pub width: u32,
    pub hidden: u32,
    pub heads: u32,
    pub kv_heads: u32,
    pub vocabulary: u32,
}

const ALIGNMENT: usize = 32;

/// Each tensor's name and sizes, with the one that is stored densest first.
fn tensors(Shape { layers, width, hidden, heads, kv_heads, vocabulary }: Shape) -> Vec<(String, Vec<u32>)> {
    let kv_width = width / heads * kv_heads;
    let layer: [(&str, &[u32]); 9] = [
        ("attn_norm", &[width]),
        ("attn_q", &[width, width]),
        ("attn_k", &[width, kv_width]),
        ("attn_v", &[width, kv_width]),
        ("attn_output", &[width, width]),
        ("ffn_norm", &[width]),
        ("ffn_gate", &[width, hidden]),
        ("ffn_up", &[width, hidden]),
        ("ffn_down", &[hidden, width]),
    ];
    let in_layers = (0..layers).flat_map(|n| layer.map(|(name, sizes)| (format!("blk.{n}.{name}"), sizes.to_vec())));
    let others = [("token_embd".to_owned(), vec![width, vocabulary]), ("output_norm".to_owned(), vec![width])];
    others.into_iter().chain(in_layers).collect()
}

fn string(text: &str) -> Vec<u8> {
    [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat()
}

/// Each entry as it is stored: its key, the number of its type, and its value.
fn metadata(Shape { layers, width, hidden, heads, kv_heads, vocabulary }: Shape) -> Vec<Vec<u8>> {
    let entry = |key: &str, kind: u32, value: &[u8]| [&string(key), &kind.to_le_bytes()[..], value].concat();
    let counts = [
        ("block_count", layers),
        ("context_length", 8192),
        ("embedding_length", width),
        ("feed_forward_length", hidden),
        ("attention.head_count", heads),
        ("attention.head_count_kv", kv_heads),
        ("vocab_size", vocabulary),
    ];
    let mut entries = vec![
        entry("general.architecture", 8, &string("llama")),
        entry("tokenizer.ggml.model", 8, &string("none")),
        entry("llama.attention.layer_norm_rms_epsilon", 6, &1e-5f32.to_le_bytes()),
    ];
    entries.extend(counts.map(|(key, count)| entry(&format!("llama.{key}"), 4, &count.to_le_bytes())));
    entries
}

pub fn file(shape: Shape) -> Vec<u8> {
    let (tensors, metadata) = (tensors(shape), metadata(shape));
    let counts = [tensors.len(), metadata.len()].map(|count| (count as u64).to_le_bytes());
    let mut header = [&b"GGUF"[..], &3u32.to_le_bytes(), &counts.concat(), &metadata.concat()].concat();
    let (mut data, mut random) = (Vec::new(), fastrand::Rng::with_seed(0));
    for (name, sizes) in tensors {
        let (is_matrix, count) = (sizes.len() == 2, sizes.iter().product());
        header.extend(string(&format!("{name}.weight")));
        header.extend((sizes.len() as u32).to_le_bytes());
        header.extend(sizes.iter().flat_map(|&size| u64::from(size).to_le_bytes()));
        // Type 0 is f32, and type 1 is f16.
        header.extend(u32::from(is_matrix).to_le_bytes());
        header.extend((data.len() as u64).to_le_bytes());
        match is_matrix {
            // Any sign and any mantissa, times 1/64.
            true => data.extend((0..count).flat_map(|_| (random.u16(..) & 0x83ff | 0x2400).to_le_bytes())),
            false => data.extend((0..count).flat_map(|_| 1f32.to_le_bytes())),
        }
        data.resize(data.len().next_multiple_of(ALIGNMENT), 0);
    }
    header.resize(header.len().next_multiple_of(ALIGNMENT), 0);
    [header, data].concat()
}
