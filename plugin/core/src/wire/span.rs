//! A closer look at the few spans that need one.

use super::{Attribute, Attributes, Field, Fields, Header, Malformed, Place, tag};

/// A span with its attributes and events. Their values stay in the batch.
#[derive(Clone, Debug, Default)]
pub struct Span<'a> {
    pub header: Header<'a>,
    /// Empty if the name is not valid UTF-8.
    pub name: &'a str,
    /// The instrumentation scope's name.
    pub scope: &'a str,
    pub attributes: Attributes<'a>,
    pub events: Vec<Event<'a>>,
    /// The status code is ERROR.
    pub status_is_error: bool,
    pub status_message: &'a [u8],
}

#[derive(Clone, Debug, Default)]
pub struct Event<'a> {
    pub name: &'a [u8],
    pub attributes: Attributes<'a>,
}

impl<'a> Span<'a> {
    pub fn parse(place: Place<'a>) -> Result<Self, Malformed> {
        Self::with_header(place, Header::parse(place.span, |_| {})?)
    }

    pub fn with_header(place: Place<'a>, header: Header<'a>) -> Result<Self, Malformed> {
        let mut span = Self {
            header,
            name: str::from_utf8(header.name).unwrap_or(""),
            scope: scope_name(place.scope),
            attributes: Attributes(Vec::with_capacity(header.attribute_count as usize)),
            ..Self::default()
        };
        let mut fields = Fields::new(place.span);
        while let Some(field) = fields.read()? {
            match field {
                (tag::ATTRIBUTES, Field::Bytes(bytes)) => span.attributes.0.push(Attribute::parse(bytes)?),
                (tag::EVENTS, Field::Bytes(bytes)) => span.events.push(Event::parse(bytes)?),
                (tag::STATUS, Field::Bytes(bytes)) => span.read_status(bytes)?,
                _ => {}
            }
        }
        Ok(span)
    }

    fn read_status(&mut self, status: &'a [u8]) -> Result<(), Malformed> {
        const ERROR: u64 = 2;
        let mut fields = Fields::new(status);
        while let Some(field) = fields.read()? {
            match field {
                (tag::STATUS_MESSAGE, Field::Bytes(message)) => self.status_message = message,
                (tag::STATUS_CODE, Field::Varint(code)) => self.status_is_error = code == ERROR,
                _ => {}
            }
        }
        Ok(())
    }
}

impl<'a> Event<'a> {
    fn parse(encoded: &'a [u8]) -> Result<Self, Malformed> {
        let mut event = Self::default();
        let mut fields = Fields::new(encoded);
        while let Some(field) = fields.read()? {
            match field {
                (tag::EVENT_NAME, Field::Bytes(name)) => event.name = name,
                (tag::EVENT_ATTRIBUTES, Field::Bytes(bytes)) => event.attributes.0.push(Attribute::parse(bytes)?),
                _ => {}
            }
        }
        Ok(event)
    }
}

pub fn scope_name(scope: &[u8]) -> &str {
    str::from_utf8(Fields::new(scope).first(tag::SCOPE_NAME)).unwrap_or("")
}

pub fn resource_attributes(resource: &[u8]) -> Attributes<'_> {
    let encoded = Fields::new(resource).repeated(tag::RESOURCE_ATTRIBUTES);
    Attributes(encoded.filter_map(|attribute| Attribute::parse(attribute).ok()).collect())
}
