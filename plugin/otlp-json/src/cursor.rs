//! Steps through JSON text.
//!
//! serde_json would refuse a whole batch for what real exporters write: a lone surrogate or half a
//! character where a string was cut to length, or a bare `NaN`.

use std::borrow::Cow;

use memchr::memchr3;

use crate::error::{Error, Result, excerpt};
use crate::{MAX_JSON_DEPTH, MAX_REQUEST_BYTES};

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    json: &'a [u8],
    offset: usize,
    depth: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(json: &'a [u8]) -> Self {
        Self { json: json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json), offset: 0, depth: 0 }
    }

    pub fn offset(&self) -> usize {
        self.offset
    }

    fn rest(&self) -> &'a [u8] {
        self.json.get(self.offset..).unwrap_or_default()
    }

    /// Gives `error` this position, unless it has one.
    pub fn place(&self, error: Error) -> Error {
        error.after(self.json.get(..self.offset).unwrap_or(self.json))
    }

    /// The first byte of the next token.
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match self.json.get(self.offset) {
                Some(b' ' | b'\n' | b'\r' | b'\t') => self.offset += 1,
                byte => return byte.copied(),
            }
        }
    }

    fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.offset += usize::from(found);
        found
    }

    /// Steps over `null`, if that is next.
    pub fn null(&mut self) -> bool {
        let found = self.peek() == Some(b'n') && self.rest().starts_with(b"null");
        self.offset += if found { 4 } else { 0 };
        found
    }

    #[cold]
    pub fn expected(&mut self, what: &str) -> Error {
        let found = match self.peek() {
            None => return self.cut_short(),
            Some(b'{') => "an object".into(),
            Some(b'[') => "a list".into(),
            Some(b'"') => "a string".into(),
            Some(_) if b"null".starts_with(self.rest()) => return self.cut_short(),
            Some(_) => {
                let text = String::from_utf8_lossy(&self.rest()[..self.rest().len().min(12)]);
                excerpt(text.lines().next().unwrap_or_default())
            }
        };
        self.place(Error::new(format!("expected {what}, found {found}")))
    }

    #[cold]
    fn cut_short(&self) -> Error {
        Error::new("the JSON is cut short").after(self.json.trim_ascii_end())
    }

    /// Calls `member` for each key whose value is not null. It must read or skip the value.
    pub fn object(&mut self, mut member: impl FnMut(&mut Self, &str) -> Result<()>) -> Result<()> {
        self.sequence(*b"{}", ["an object", "`,` or `}`"], |json| {
            if json.peek() != Some(b'"') {
                return Err(json.expected("a key in double quotes"));
            }
            let key = json.text()?;
            if !json.take(b':') {
                return Err(json.expected("`:`"));
            }
            if json.null() { Ok(()) } else { member(json, &key) }
        })
    }

    /// Calls `item` for each item, nulls included. It must read or skip the item.
    pub fn list(&mut self, item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.sequence(*b"[]", ["a list", "`,` or `]`"], item)
    }

    fn sequence(
        &mut self,
        [open, close]: [u8; 2],
        [start, continuation]: [&str; 2],
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if !self.take(open) {
            return Err(self.expected(start));
        }
        if self.depth >= MAX_JSON_DEPTH {
            return Err(self.place(Error::too_deep()));
        }
        self.depth += 1;
        while !self.take(close) {
            item(self)?;
            if !self.take(b',') && self.peek() != Some(close) {
                return Err(self.expected(continuation));
            }
        }
        self.depth -= 1;
        Ok(())
    }

    /// Steps over a value, and returns a cursor that can read it later.
    pub fn skip(&mut self) -> Result<Self> {
        let first = self.peek();
        let start = *self;
        match first {
            Some(b'{') => self.object(|json, _| json.skip().map(drop))?,
            Some(b'[') => self.list(|json| json.skip().map(drop))?,
            Some(b'"') => self.string(|_| Ok(()))?,
            _ => _ = self.word()?,
        }
        Ok(start)
    }

    /// A string's content, or the text of a number or boolean.
    pub fn text(&mut self) -> Result<Cow<'a, str>> {
        if self.peek() != Some(b'"') {
            return self.word().map(Cow::Borrowed);
        }
        let content = &self.rest()[1..];
        if let Some(length) = memchr3(b'"', b'\\', b'\n', content)
            && content[length] == b'"'
            && let Ok(plain) = str::from_utf8(&content[..length])
        {
            self.offset += length + 2;
            return Ok(Cow::Borrowed(plain));
        }
        let mut unescaped = Vec::new();
        self.string(|piece| {
            if unescaped.len() + piece.len() > MAX_REQUEST_BYTES {
                return Err(Error::too_large());
            }
            unescaped.extend_from_slice(piece);
            Ok(())
        })?;
        let text = String::from_utf8(unescaped);
        Ok(Cow::Owned(text.unwrap_or_else(|invalid| String::from_utf8_lossy(invalid.as_bytes()).into_owned())))
    }

    /// Reads a scalar with `parse`, which gives `None` for text that is not `what`.
    pub fn parsed<T>(&mut self, what: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        if matches!(self.peek(), Some(b'{' | b'[')) {
            return Err(self.expected(what));
        }
        let start = *self;
        let text = self.text()?;
        parse(&text).ok_or_else(|| start.place(Error::new(format!("expected {what}, found {}", excerpt(&text)))))
    }

    fn word(&mut self) -> Result<&'a str> {
        let rest = self.rest();
        let length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
        let word = str::from_utf8(&rest[..length]).unwrap_or_default();
        if length == rest.len() {
            return Err(self.cut_short());
        }
        if !matches!(word, "true" | "false" | "null") && word.parse::<f64>().is_err() {
            return Err(self.expected("a string, number or boolean"));
        }
        self.offset += length;
        Ok(word)
    }

    /// Passes on the content of the string that starts here, unescaped, in pieces.
    fn string(&mut self, mut piece: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.offset += 1;
        loop {
            let rest = self.rest();
            let length = memchr3(b'"', b'\\', b'\n', rest).ok_or_else(|| self.cut_short())?;
            piece(&rest[..length])?;
            self.offset += length;
            match rest[length] {
                b'"' => break,
                b'\n' => return Err(self.place(Error::new("the line ends inside a string: it is cut short"))),
                _ => piece(self.escape()?.encode_utf8(&mut [0; 4]).as_bytes())?,
            }
        }
        self.offset += 1;
        Ok(())
    }

    fn escape(&mut self) -> Result<char> {
        let character = match self.rest().get(1) {
            Some(&byte @ (b'"' | b'\\' | b'/')) => byte.into(),
            Some(b'n') => '\n',
            Some(b't') => '\t',
            Some(b'r') => '\r',
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            _ => return self.unicode_escape(),
        };
        self.offset += 2;
        Ok(character)
    }

    fn unicode_escape(&mut self) -> Result<char> {
        let Some(first) = self.code_unit() else {
            let is_last = self.rest().trim_ascii_end().len() < 6 && !self.rest().contains(&b'"');
            return Err(if is_last { self.cut_short() } else { self.place(Error::new("invalid escape in a string")) });
        };
        self.offset += 6;
        let character = char::decode_utf16([first].into_iter().chain(self.code_unit())).next().and_then(Result::ok);
        if character.is_some_and(|character| character.len_utf16() == 2) {
            self.offset += 6;
        }
        Ok(character.unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    fn code_unit(&self) -> Option<u16> {
        let mut unit = [0; 2];
        hex::decode_to_slice(self.rest().strip_prefix(b"\\u")?.get(..4)?, &mut unit).ok()?;
        Some(u16::from_be_bytes(unit))
    }
}
