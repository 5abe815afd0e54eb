//! Parses a GGUF file's header: its metadata and its list of tensors.
//!
//! Every count is bounded before it is used, and every read is checked against the file's length.

use std::collections::HashMap;
use std::io::{self, Read};

use super::MAX_LAYERS;
use crate::predict::Encoding;

pub(super) const MAGIC: [u8; 4] = *b"GGUF";
/// Real headers, which hold the tokenizer, reach about 15 MiB.
const MAX_HEADER_BYTES: u64 = 128 << 20;
/// The memory for names, short texts and short lists, over all parts of a model. Real ones need well under 1 MiB.
const MAX_KEPT_BYTES: u64 = 32 << 20;
const MAX_KEYS: u64 = 1 << 16;
const MAX_TENSORS: u64 = 1 << 20;
/// The format's limit on a key. Longer values, such as chat templates, are skipped.
const MAX_KEPT_TEXT: u64 = 65_535;

/// The error is the cause alone; the caller adds the file.
type Result<T> = std::result::Result<T, String>;

pub(super) struct Header {
    pub metadata: HashMap<String, Value>,
    pub tensors: Vec<TensorInfo>,
    /// How many bytes of the tensors' data the file lacks.
    pub missing_bytes: f64,
    /// The memory that it takes, with that of the parts before it.
    pub kept_bytes: u64,
}

pub(super) enum Value {
    /// A count or a flag, or a list with one for each layer.
    Counts(Vec<u64>),
    Text(String),
    Other,
}

pub(super) struct TensorInfo {
    pub name: String,
    pub elements: f64,
    pub encoding: Encoding,
}

impl TensorInfo {
    pub fn bytes(&self) -> f64 {
        self.elements * self.encoding.bits_per_value() / 8.0
    }
}

/// Reads the header of a file of `file_bytes` bytes, and nothing after it. Earlier parts have taken `kept_bytes`.
pub(super) fn parse(source: impl Read, file_bytes: u64, kept_bytes: u64) -> Result<Header> {
    let mut reader = Reader { source, position: 0, file_bytes, kept_bytes, big_endian: false };
    if reader.array()? != MAGIC {
        return Err("this is not a GGUF file: it does not start with \"GGUF\"".into());
    }
    let version = u32::from_le_bytes(reader.array()?);
    reader.big_endian = version.swap_bytes() < version;
    let version = version.min(version.swap_bytes());
    if !(2..=3).contains(&version) {
        return Err(format!("this is GGUF version {version}, and only versions 2 and 3 are read"));
    }
    let tensor_count = reader.count("tensors", MAX_TENSORS)?;
    let key_count = reader.count("metadata keys", MAX_KEYS)?;

    let mut metadata = HashMap::new();
    for _ in 0..key_count {
        let key = reader.name()?;
        let kind = reader.number(4)?;
        let value = reader.value(kind).map_err(|cause| format!("{cause} (in `{key:.80}`)"))?;
        metadata.insert(key, value);
    }
    let mut tensors = Vec::new();
    let mut data_bytes = 0f64;
    for _ in 0..tensor_count {
        let name = reader.name()?;
        let (elements, encoding, offset) = reader.tensor().map_err(|cause| format!("{cause} (in `{name:.80}`)"))?;
        reader.keep(size_of::<TensorInfo>() as u64)?;
        let tensor = TensorInfo { name, elements, encoding };
        data_bytes = data_bytes.max(offset as f64 + tensor.bytes());
        tensors.push(tensor);
    }
    let missing_bytes = (data_bytes - (file_bytes - reader.position) as f64).max(0.0);
    Ok(Header { metadata, tensors, missing_bytes, kept_bytes: reader.kept_bytes })
}

/// GGUF's numbers for the kinds of value that have no fixed size.
const TEXT: u64 = 8;
const LIST: u64 = 9;

/// The size of a fixed-size kind, and whether it is a whole number or a flag.
fn scalar(kind: u64) -> Result<(usize, bool)> {
    match kind {
        0 | 1 | 7 => Ok((1, true)),
        2 | 3 => Ok((2, true)),
        4..=6 => Ok((4, kind != 6)),
        10..=12 => Ok((8, kind != 12)),
        _ => Err(format!("the header holds a value of the unknown kind {kind}")),
    }
}

struct Reader<R> {
    source: R,
    position: u64,
    file_bytes: u64,
    kept_bytes: u64,
    big_endian: bool,
}

impl<R: Read> Reader<R> {
    fn value(&mut self, kind: u64) -> Result<Value> {
        match kind {
            TEXT => match self.count("bytes of text", MAX_HEADER_BYTES)? {
                length @ ..=MAX_KEPT_TEXT => self.text(length).map(Value::Text),
                length => self.skip(length).map(|()| Value::Other),
            },
            LIST => {
                let kind = self.number(4)?;
                let length = self.count("items in a list", MAX_HEADER_BYTES)?;
                self.items(kind, length)
            }
            _ => self.items(kind, 1),
        }
    }

    fn items(&mut self, kind: u64, length: u64) -> Result<Value> {
        match kind {
            LIST => return Err("the header holds a list of lists, which no model needs".into()),
            TEXT => {
                for _ in 0..length {
                    let bytes = self.count("bytes of text", MAX_HEADER_BYTES)?;
                    self.skip(bytes)?;
                }
            }
            _ => match scalar(kind)? {
                (size, true) if length <= MAX_LAYERS => {
                    self.keep(8 * length)?;
                    return (0..length).map(|_| self.number(size)).collect::<Result<_>>().map(Value::Counts);
                }
                (size, _) => self.skip(length * size as u64)?,
            },
        }
        Ok(Value::Other)
    }

    /// A tensor's element count, type and offset.
    fn tensor(&mut self) -> Result<(f64, Encoding, u64)> {
        let rank = self.number(4)?;
        if rank > 8 {
            return Err(format!("a tensor claims {rank} dimensions, which is absurd"));
        }
        let elements = (0..rank).map(|_| Ok(self.number(8)? as f64)).product::<Result<f64>>()?;
        if elements > 1e13 {
            return Err(format!("a tensor claims {elements:e} elements, which is absurd"));
        }
        let id = self.number(4)? as u32;
        let encoding = Encoding::from_ggml(id).ok_or_else(|| format!("a tensor has the unknown type {id}"))?;
        Ok((elements, encoding, self.number(8)?))
    }

    fn name(&mut self) -> Result<String> {
        let length = self.count("bytes in a name", MAX_KEPT_TEXT)?;
        self.text(length)
    }

    fn text(&mut self, length: u64) -> Result<String> {
        self.advance(length)?;
        self.keep(length)?;
        let mut bytes = vec![0; length as usize];
        self.source.read_exact(&mut bytes).map_err(|error| error.to_string())?;
        // Names are printed, so they must not carry a terminal's control codes.
        Ok(String::from_utf8_lossy(&bytes).replace(char::is_control, " "))
    }

    fn count(&mut self, what: &str, most: u64) -> Result<u64> {
        match self.number(8)? {
            count if count > most => Err(format!("the header claims {count} {what}, which is absurd")),
            count => Ok(count),
        }
    }

    /// An unsigned number of `size` bytes. A negative one reads as huge, and is refused as that.
    fn number(&mut self, size: usize) -> Result<u64> {
        let mut bytes = [0; 8];
        self.fill(&mut bytes[..size])?;
        if self.big_endian {
            bytes[..size].reverse();
        }
        Ok(u64::from_le_bytes(bytes))
    }

    fn array(&mut self) -> Result<[u8; 4]> {
        let mut bytes = [0; 4];
        self.fill(&mut bytes).map(|()| bytes)
    }

    fn fill(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.advance(bytes.len() as u64)?;
        self.source.read_exact(bytes).map_err(|error| error.to_string())
    }

    fn skip(&mut self, length: u64) -> Result<()> {
        self.advance(length)?;
        io::copy(&mut self.source.by_ref().take(length), &mut io::sink()).map(drop).map_err(|error| error.to_string())
    }

    fn keep(&mut self, bytes: u64) -> Result<()> {
        self.kept_bytes += bytes;
        if self.kept_bytes > MAX_KEPT_BYTES {
            return Err(format!("the header's names and settings pass the limit of {} MiB", MAX_KEPT_BYTES >> 20));
        }
        Ok(())
    }

    fn advance(&mut self, length: u64) -> Result<()> {
        self.position += length;
        if self.position > self.file_bytes {
            return Err(format!("the file is cut short: it ends at byte {}, inside its header", self.file_bytes));
        }
        if self.position > MAX_HEADER_BYTES {
            return Err(format!("the header runs past {} MiB, which is absurd", MAX_HEADER_BYTES >> 20));
        }
        Ok(())
    }
}
