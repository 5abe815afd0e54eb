//! What a `config.json` leaves to the model's code.

/// How an architecture's layers differ from Llama's.
#[derive(Clone, Copy)]
pub(super) struct Architecture {
    /// Whether the feed-forward layer has three matrices rather than two.
    pub gated: bool,
    /// What `tie_word_embeddings` defaults to.
    pub tied: bool,
    pub qkv_bias: bool,
    /// Whether every projection and norm has a bias.
    pub all_biases: bool,
    pub norms_per_layer: f64,
    /// Whether queries and keys have a norm over each head.
    pub head_norms: bool,
    pub learned_positions: bool,
    /// With a sliding window, every nth layer still sees everything.
    pub full_attention_every: Option<u64>,
}

pub(super) const LLAMA: Architecture = Architecture {
    gated: true,
    tied: false,
    qkv_bias: false,
    all_biases: false,
    norms_per_layer: 2.0,
    head_norms: false,
    learned_positions: false,
    full_attention_every: None,
};

const GEMMA: Architecture = Architecture { tied: true, ..LLAMA };
const GEMMA2: Architecture = Architecture { norms_per_layer: 4.0, full_attention_every: Some(2), ..GEMMA };
const GPT: Architecture = Architecture { gated: false, all_biases: true, ..LLAMA };

/// The architecture of a `model_type` in a config.json, or of a `general.architecture` in a GGUF file.
pub(super) fn architecture(model_type: &str) -> Option<Architecture> {
    Some(match model_type.trim_end_matches("_text") {
        "llama" | "llama4" | "mistral" | "ministral" | "mixtral" | "phi3" | "granite" | "olmo" | "olmo2" | "olmoe"
        | "deepseek_v2" | "deepseek_v3" | "kimi_k2" => LLAMA,
        "qwen2" | "qwen2_moe" => Architecture { qkv_bias: true, ..LLAMA },
        "qwen3" | "qwen3_moe" => Architecture { head_norms: true, ..LLAMA },
        "gpt_oss" | "gpt-oss" => Architecture { full_attention_every: Some(2), ..LLAMA },
        "gemma" | "smollm3" | "cohere" => GEMMA,
        "cohere2" => Architecture { full_attention_every: Some(4), ..GEMMA },
        "gemma2" => GEMMA2,
        "gemma3" => Architecture { head_norms: true, full_attention_every: Some(6), ..GEMMA2 },
        "gpt2" | "gpt_bigcode" | "opt" => Architecture { tied: true, learned_positions: true, ..GPT },
        "starcoder2" | "bloom" | "falcon" => Architecture { tied: true, ..GPT },
        "gpt_neox" | "gptj" | "phi" => GPT,
        "nemotron" => Architecture { gated: false, ..LLAMA },
        _ => return None,
    })
}
