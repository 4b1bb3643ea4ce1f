//! Text as the ids of its tokens. Hugging Face's `tokenizers` does the work.

use alloc::{
    string::String,
    sync::{Arc, Weak},
    vec::Vec,
};

use spin::mutex::SpinMutex;
use tokenizers::{DecodeOptions, EncodeOptions, TruncationParams};

use crate::{
    Result,
    definition::{Definition, Json, Kind, OptionValue, Path, definition},
    ensure, error,
    random::Key,
    schema::{FieldSchema, VARIES},
    step::{Binding, Kernel, Listed, ResultType, StepDefinition},
    tensor::{DType, LazyTensor},
};

/// The most bytes of a `tokenizer.json`: 64 MiB.
pub const MAX_TOKENIZER_BYTES: usize = 64 << 20;

struct Loaded {
    text: String,
    inner: tokenizers::Tokenizer,
}

struct Known {
    all: Vec<Weak<Loaded>>,
    /// It is kept for workers that see the same step in one loader after another.
    last: Option<Arc<Loaded>>,
}

/// Loading takes tenths of a second, and a step is made anew from its options wherever it goes. So a text is loaded only if
/// no tokenizer has it.
static KNOWN: SpinMutex<Known> = SpinMutex::new(Known { all: Vec::new(), last: None });

/// A Hugging Face tokenizer. Cloning it is cheap.
#[derive(Clone)]
pub struct Tokenizer(Arc<Loaded>);

impl Tokenizer {
    /// From the text of a `tokenizer.json`. Any padding or truncation that it sets is not applied.
    pub fn parse(text: &str) -> Result<Self> {
        ensure!(text.len() <= MAX_TOKENIZER_BYTES, Format, "the tokenizer is over the limit of 64 MiB");
        let alive: Vec<_> = KNOWN.lock().all.iter().filter_map(Weak::upgrade).collect();
        if let Some(known) = alive.into_iter().find(|known| known.text == text) {
            return Ok(Self(known));
        }
        let inner = tokenizers::from_str(text)
            .map_err(|cause| error!(Format, "this is no tokenizer.json that can be read: {cause}"))?;
        let (loaded, mut known) = (Arc::new(Loaded { text: text.into(), inner }), KNOWN.lock());
        known.all.retain(|other| other.strong_count() > 0);
        known.all.push(Arc::downgrade(&loaded));
        let last = known.last.replace(loaded.clone());
        drop((known, last));
        Ok(Self(loaded))
    }

    /// The text of its file.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// The id of `token`, if it has one.
    pub fn id(&self, token: &str) -> Option<u32> {
        self.0.inner.token_to_id(token)
    }

    fn known_id(&self, id: i64) -> Option<u32> {
        u32::try_from(id).ok().filter(|&id| self.0.inner.id_to_token(id).is_some())
    }

    /// The text of `ids`, with or without `special_tokens`.
    pub fn decode(&self, ids: impl Iterator<Item = i64>, special_tokens: bool) -> Result<String> {
        let known = |id: i64| self.known_id(id).ok_or_else(|| error!(InvalidData, "the tokenizer has no token {id}"));
        let ids = ids.map(known).collect::<Result<Vec<_>>>()?;
        let options = DecodeOptions::default().with_skip_special_tokens(!special_tokens);
        self.0.inner.decode(&ids, &options).map_err(|cause| error!(InvalidData, "the ids cannot be decoded: {cause}"))
    }
}

impl OptionValue for Tokenizer {
    const KIND: Kind = Kind::Named("Tokenizer");

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        match json {
            Json::Foreign(_, Some(loaded)) if let Some(tokenizer) = loaded.downcast_ref::<Self>() => {
                Ok(tokenizer.clone())
            }
            Json::String(text) if text.trim_start().starts_with('{') => Self::parse(text),
            _ => Err(path.refusal(json, "a tokenizer that has been loaded, or the text of its file")),
        }
    }

    fn write(&self) -> Json {
        Json::String(self.text().into())
    }
}

/// A token, by its text or by its id.
#[derive(Clone)]
#[allow(missing_docs)]
pub enum Token {
    Text(String),
    Id(u64),
}

impl OptionValue for Token {
    const KIND: Kind = Kind::Either(&[Kind::Number, Kind::Text]);

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        match json {
            Json::String(text) => Ok(Self::Text(text.clone())),
            _ => u64::read(json, path).map(Self::Id).map_err(|_| path.refusal(json, "a token, or its id")),
        }
    }

    fn write(&self) -> Json {
        match self {
            Self::Text(text) => text.write(),
            Self::Id(id) => id.write(),
        }
    }
}

definition! {
    /// Turns text into the `int32` ids of its tokens.
    pub struct Tokenize as "tokenize" (
        /// A Hugging Face tokenizer. A pipeline holds the text of its file.
        tokenizer: Tokenizer,
    ) {
        /// The most ids. The text is cut to leave room for the special tokens and for `end`.
        max_length: Option<usize> = None,
        /// Whether to add the tokens that the tokenizer puts around a text, such as `[CLS]`.
        special_tokens: bool = true,
        /// A token or an id to append.
        end: Option<Token> = None,
    }
}

/// A tokenizer with its options.
pub struct Encoder {
    tokenizer: Tokenizer,
    options: EncodeOptions,
    end: Option<u32>,
}

impl Tokenize {
    /// The step for `tokenizer`, with its other `options` as in a pipeline.
    pub fn with_options(tokenizer: &Tokenizer, options: &Json) -> Result<Self> {
        let loaded = ("tokenizer".into(), Json::Foreign("a tokenizer".into(), Some(Arc::new(tokenizer.clone()))));
        let others = match options {
            Json::Object(entries) => entries.clone(),
            Json::Null => Vec::new(),
            _ => return Err(Path::Owner("tokenize").refusal(options, "an object of options")),
        };
        Self::read(&Json::Object([loaded].into_iter().chain(others).collect()), Path::Owner("tokenize"))
    }

    /// Checks the options.
    pub fn encoder(&self) -> Result<Encoder> {
        let inner = &self.tokenizer.0.inner;
        let end = self.end.as_ref().map(|end| {
            let id = match end {
                Token::Text(text) => inner.token_to_id(text),
                Token::Id(id) => self.tokenizer.known_id(*id as i64),
            };
            id.ok_or_else(|| {
                error!(InvalidOption, "tokenize's end is {}, which is no token of the tokenizer", end.write().shown())
            })
        });
        let end = end.transpose()?;
        let mut options = EncodeOptions::default()
            .with_add_special_tokens(self.special_tokens)
            .without_padding()
            .without_truncation();
        if let Some(most) = self.max_length {
            let special = if self.special_tokens { inner.get_post_processor().single().n_special() } else { 0 };
            let added = special + usize::from(end.is_some());
            ensure!(
                most > added,
                InvalidOption,
                [max_length],
                "tokenize's {max_length} is {most}, which leaves no room beside the {added} tokens that are added"
            );
            options = options.with_truncation(TruncationParams::new(most - usize::from(end.is_some())));
        }
        Ok(Encoder { tokenizer: self.tokenizer.clone(), options, end })
    }
}

impl Encoder {
    /// The ids of `text`.
    pub fn encode(&self, text: &str) -> Result<Vec<i32>> {
        let mut tokens = Vec::with_capacity(text.len() / 3);
        let encoded = self.tokenizer.0.inner.encode_into(text, &self.options, &mut tokens);
        encoded.map_err(|cause| error!(InvalidData, "the text cannot be tokenized: {cause}"))?;
        let mut ids: Vec<_> = tokens.into_iter().map(|token| token.id() as i32).collect();
        ids.extend(self.end.map(|end| end as i32));
        Ok(ids)
    }
}

impl StepDefinition for Tokenize {
    const IS_HEAVY: bool = true;
    const TAKES_TEXT: bool = true;
    const RESULT_TYPE: ResultType = ResultType::Int32;

    fn check(&self) -> Result<()> {
        self.encoder().map(drop)
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        binding.each(&mut |Listed { schema, .. }| {
            // Old Parquet files do not say that their bytes are text.
            let is_bytes = (schema.dtype, schema.shape.len()) == (DType::Uint8, 1);
            ensure!(is_bytes, InvalidOption, "tokenize needs text, but this holds {} numbers", schema.dtype);
            *schema = FieldSchema::new(schema.name.clone(), DType::Int32, [VARIES]);
            Ok(Some(Arc::new(self.encoder()?)))
        })
    }
}

impl Kernel for Encoder {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, _: Key) -> Result<()> {
        let text = str::from_utf8(tensor.dense()?).map_err(|cause| error!(Format, "it is not UTF-8 text: {cause}"))?;
        let ids = self.encode(text)?;
        tensor.remake(DType::Int32, [ids.len()].into(), |_, target| {
            target.copy_from_slice(bytemuck::cast_slice(&ids));
            Ok(())
        })
    }
}
