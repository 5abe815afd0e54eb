//! A GGUF file with the shape of SmolLM2-135M, random f16 weights and no vocabulary, which is enough for a benchmark.

const LAYERS: u32 = 30;
const WIDTH: u32 = 576;
const HIDDEN: u32 = 1536;
const HEADS: u32 = 9;
const KV_HEADS: u32 = 3;
const VOCABULARY: u32 = 49_152;

const ALIGNMENT: usize = 32;

/// Each tensor's name and sizes, with the one that is stored densest first.
fn tensors() -> Vec<(String, Vec<u32>)> {
    let kv_width = WIDTH / HEADS * KV_HEADS;
    let layer: [(&str, &[u32]); 9] = [
        ("attn_norm", &[WIDTH]),
        ("attn_q", &[WIDTH, WIDTH]),
        ("attn_k", &[WIDTH, kv_width]),
        ("attn_v", &[WIDTH, kv_width]),
        ("attn_output", &[WIDTH, WIDTH]),
        ("ffn_norm", &[WIDTH]),
        ("ffn_gate", &[WIDTH, HIDDEN]),
        ("ffn_up", &[WIDTH, HIDDEN]),
        ("ffn_down", &[HIDDEN, WIDTH]),
    ];
    let in_layers = (0..LAYERS).flat_map(|n| layer.map(|(name, sizes)| (format!("blk.{n}.{name}"), sizes.to_vec())));
    let others = [("token_embd".to_owned(), vec![WIDTH, VOCABULARY]), ("output_norm".to_owned(), vec![WIDTH])];
    others.into_iter().chain(in_layers).collect()
}

fn string(text: &str) -> Vec<u8> {
    [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat()
}

/// Each entry as it is stored: its key, the number of its type, and its value.
fn metadata() -> Vec<Vec<u8>> {
    let entry = |key: &str, kind: u32, value: &[u8]| [&string(key), &kind.to_le_bytes()[..], value].concat();
    let counts = [
        ("block_count", LAYERS),
        ("context_length", 8192),
        ("embedding_length", WIDTH),
        ("feed_forward_length", HIDDEN),
        ("attention.head_count", HEADS),
        ("attention.head_count_kv", KV_HEADS),
        ("vocab_size", VOCABULARY),
    ];
    let mut entries = vec![
        entry("general.architecture", 8, &string("llama")),
        entry("tokenizer.ggml.model", 8, &string("none")),
        entry("llama.attention.layer_norm_rms_epsilon", 6, &1e-5f32.to_le_bytes()),
    ];
    entries.extend(counts.map(|(key, count)| entry(&format!("llama.{key}"), 4, &count.to_le_bytes())));
    entries
}

pub fn file() -> Vec<u8> {
    let (tensors, metadata) = (tensors(), metadata());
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
