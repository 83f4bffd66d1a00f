//! The OTLP trace messages, as a table.

pub(crate) struct Message {
    pub fields: &'static [Field],
    /// At most one field is set, and it is written even when it holds its default.
    pub one_of: bool,
}

pub(crate) struct Field {
    pub number: u32,
    /// As OTLP JSON spells it.
    pub name: &'static str,
    pub kind: Kind,
    pub repeated: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Message(&'static Message),
    String,
    Bytes,
    /// So many bytes, hex in JSON.
    Id(usize),
    Bool,
    Int64,
    Uint32,
    Fixed32,
    Fixed64,
    Double,
    /// The names of the values, from zero.
    Enum(&'static [&'static str]),
}

impl Message {
    pub fn numbered(&self, number: u32) -> Option<&'static Field> {
        self.fields.iter().find(|field| field.number == number)
    }

    pub fn named(&self, key: &str) -> Option<&'static Field> {
        self.fields.iter().find(|field| field.name == key).or_else(|| {
            let former = FORMER_NAMES.iter().find(|(former, _)| spells(key, former));
            let key = former.map_or(key, |(_, current)| current);
            self.fields.iter().find(|field| spells(key, field.name))
        })
    }
}

/// Whether `key` is `name` in any case, with or without underscores.
pub(crate) fn spells(key: &str, name: &str) -> bool {
    fn letters(text: &str) -> impl Iterator<Item = u8> {
        text.bytes().filter(|&byte| byte != b'_').map(|byte| byte.to_ascii_lowercase())
    }
    key.len() <= 2 * name.len() && letters(key).eq(letters(name))
}

/// Tempo and Grafana still write these.
const FORMER_NAMES: [(&str, &str); 3] =
    [("batches", "resourceSpans"), ("instrumentationLibrarySpans", "scopeSpans"), ("instrumentationLibrary", "scope")];

const fn message(fields: &'static [Field]) -> Message {
    Message { fields, one_of: false }
}

const fn one(number: u32, name: &'static str, kind: Kind) -> Field {
    Field { number, name, kind, repeated: false }
}

const fn many(number: u32, name: &'static str, kind: Kind) -> Field {
    Field { number, name, kind, repeated: true }
}

const fn attributes(number: u32) -> Field {
    many(number, "attributes", Kind::Message(&KEY_VALUE))
}

const fn dropped_attributes(number: u32) -> Field {
    one(number, "droppedAttributesCount", Kind::Uint32)
}

pub(crate) static REQUEST: Message = message(&[many(1, "resourceSpans", Kind::Message(&RESOURCE_SPANS))]);

static RESOURCE_SPANS: Message = message(&[
    one(1, "resource", Kind::Message(&RESOURCE)),
    many(2, "scopeSpans", Kind::Message(&SCOPE_SPANS)),
    one(3, "schemaUrl", Kind::String),
]);

static RESOURCE: Message =
    message(&[attributes(1), dropped_attributes(2), many(3, "entityRefs", Kind::Message(&ENTITY_REF))]);

static ENTITY_REF: Message = message(&[
    one(1, "schemaUrl", Kind::String),
    one(2, "type", Kind::String),
    many(3, "idKeys", Kind::String),
    many(4, "descriptionKeys", Kind::String),
]);

static SCOPE_SPANS: Message = message(&[
    one(1, "scope", Kind::Message(&SCOPE)),
    many(2, "spans", Kind::Message(&SPAN)),
    one(3, "schemaUrl", Kind::String),
]);

static SCOPE: Message =
    message(&[one(1, "name", Kind::String), one(2, "version", Kind::String), attributes(3), dropped_attributes(4)]);

pub(crate) static SPAN: Message = message(&[
    one(1, "traceId", Kind::Id(16)),
    one(2, "spanId", Kind::Id(8)),
    one(3, "traceState", Kind::String),
    one(4, "parentSpanId", Kind::Id(8)),
    one(16, "flags", Kind::Fixed32),
    one(5, "name", Kind::String),
    one(6, "kind", Kind::Enum(SPAN_KINDS)),
    one(7, "startTimeUnixNano", Kind::Fixed64),
    one(8, "endTimeUnixNano", Kind::Fixed64),
    attributes(9),
    dropped_attributes(10),
    many(11, "events", Kind::Message(&EVENT)),
    one(12, "droppedEventsCount", Kind::Uint32),
    many(13, "links", Kind::Message(&LINK)),
    one(14, "droppedLinksCount", Kind::Uint32),
    one(15, "status", Kind::Message(&STATUS)),
]);

pub(crate) const SPAN_KINDS: &[&str] = &[
    "SPAN_KIND_UNSPECIFIED",
    "SPAN_KIND_INTERNAL",
    "SPAN_KIND_SERVER",
    "SPAN_KIND_CLIENT",
    "SPAN_KIND_PRODUCER",
    "SPAN_KIND_CONSUMER",
];

static EVENT: Message = message(&[
    one(1, "timeUnixNano", Kind::Fixed64),
    one(2, "name", Kind::String),
    attributes(3),
    dropped_attributes(4),
]);

static LINK: Message = message(&[
    one(1, "traceId", Kind::Id(16)),
    one(2, "spanId", Kind::Id(8)),
    one(3, "traceState", Kind::String),
    attributes(4),
    dropped_attributes(5),
    one(6, "flags", Kind::Fixed32),
]);

static STATUS: Message = message(&[one(2, "message", Kind::String), one(3, "code", Kind::Enum(STATUS_CODES))]);

pub(crate) const STATUS_CODES: &[&str] = &["STATUS_CODE_UNSET", "STATUS_CODE_OK", "STATUS_CODE_ERROR"];

// The `Strindex` fields of these two are for profiles only, and count as unknown in traces.

static KEY_VALUE: Message = message(&[one(1, "key", Kind::String), one(2, "value", Kind::Message(&ANY_VALUE))]);

pub(crate) static ANY_VALUE: Message = Message {
    fields: &[
        one(1, "stringValue", Kind::String),
        one(2, "boolValue", Kind::Bool),
        one(3, "intValue", Kind::Int64),
        one(DOUBLE_VALUE, "doubleValue", Kind::Double),
        one(5, "arrayValue", Kind::Message(&ARRAY_VALUE)),
        one(6, "kvlistValue", Kind::Message(&KEY_VALUE_LIST)),
        one(7, "bytesValue", Kind::Bytes),
    ],
    one_of: true,
};

pub(crate) const DOUBLE_VALUE: u32 = 4;

static ARRAY_VALUE: Message = message(&[many(1, "values", Kind::Message(&ANY_VALUE))]);

static KEY_VALUE_LIST: Message = message(&[many(1, "values", Kind::Message(&KEY_VALUE))]);
