//! Takes compression and text encoding off a stream, and refuses to inflate without end.

use std::io::{self, BufRead, BufReader, Chain, Cursor, Read};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

/// How much of a stream is looked at to tell its form.
const HEAD_BYTES: usize = 64 << 10;

/// Layers of compression, one within another.
const MAX_LAYERS: usize = 4;

/// A file may inflate to this size, or to [`MAX_RATIO`] times its own if that is more.
const FREE_INFLATION: u64 = 1 << 30;
const MAX_RATIO: u64 = 100;

type Stream = Box<dyn Read + Send>;

/// Counts the bytes of one file, as stored and as inflated.
#[derive(Clone, Default)]
pub struct Meter {
    stored: Arc<AtomicU64>,
    inflated: Arc<AtomicU64>,
}

impl Meter {
    pub fn stored(&self) -> u64 {
        self.stored.load(Relaxed)
    }

    fn is_over_ratio(&self) -> bool {
        self.inflated.load(Relaxed) / MAX_RATIO > self.stored()
    }
}

/// Inflates the start of a file for as long as it looks like a bomb, and returns the whole file again. A bomb that
/// holds real spans is then refused in a second or two, not after a gibibyte of them has been replayed.
pub fn look_ahead(file: impl Read + Send + 'static) -> io::Result<impl Read + Send + 'static> {
    const STEP: u64 = 16 << 20;
    let (meter, tape) = (Meter::default(), Tape(Arc::new(Mutex::new((Vec::new(), file)))));
    let mut plain = Plain::new(Tape(tape.0.clone()), &meter)?;
    while meter.inflated.load(Relaxed) > 0 {
        match io::copy(&mut (&mut plain).take(STEP), &mut io::sink()) {
            Ok(STEP) if meter.is_over_ratio() => {}
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => return Err(error),
            // Any other fault is better reported by the reader, with its place.
            _ => break,
        }
    }
    drop(plain);
    Ok(tape.rewind())
}

/// Keeps what is read from a stream, since a pipe cannot be read twice.
struct Tape<R>(Arc<Mutex<(Vec<u8>, R)>>);

impl<R: Read> Tape<R> {
    fn rewind(self) -> Chain<Cursor<Vec<u8>>, R> {
        let only_holder = Arc::into_inner(self.0).expect("its reader is gone");
        let (read, rest) = only_holder.into_inner().expect("reading does not panic");
        Cursor::new(read).chain(rest)
    }
}

impl<R: Read> Read for Tape<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (read, rest) = &mut *self.0.lock().expect("reading does not panic");
        rest.read(buffer).inspect(|&count| read.extend_from_slice(&buffer[..count]))
    }
}

#[derive(Clone, Copy)]
pub enum Compression {
    Gzip,
    Zstd,
}

impl Compression {
    pub fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // The second is a skippable frame, which pzstd writes first.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    pub fn inflate(self, stream: impl Read + Send + 'static, meter: &Meter) -> io::Result<impl Read + Send + 'static> {
        let (decoder, name): (Stream, _) = match self {
            Self::Gzip => (Box::new(MultiGzDecoder::new(stream)), "gzip"),
            Self::Zstd => (Box::new(zstd::Decoder::new(stream)?), "zstd"),
        };
        Ok(Inflating { decoder, name, meter: meter.clone() })
    }
}

/// A stream that is not compressed, and in UTF-8 if it began with a byte-order mark.
pub struct Plain(Chain<Cursor<Vec<u8>>, BufReader<Stream>>);

impl Plain {
    pub fn new(file: impl Read + Send + 'static, meter: &Meter) -> io::Result<Self> {
        let mut stream = Self::peek(Box::new(Stored { file, meter: meter.clone() }))?;
        for _ in 0..=MAX_LAYERS {
            match (Compression::of(stream.head()), stream.head()) {
                (Some(compression), _) => stream = Self::peek(Box::new(compression.inflate(stream, meter)?))?,
                (None, [0xef, 0xbb, 0xbf, ..] | [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) => {
                    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream);
                    return Self::peek(Box::new(text));
                }
                (None, _) => return Ok(stream),
            }
        }
        Err(io::Error::other(format!("it is compressed more than {MAX_LAYERS} times over")))
    }

    fn peek(mut stream: Stream) -> io::Result<Self> {
        let mut head = Vec::new();
        (&mut stream).take(HEAD_BYTES as u64).read_to_end(&mut head)?;
        Ok(Self(Cursor::new(head).chain(BufReader::with_capacity(HEAD_BYTES, stream))))
    }

    /// The first bytes of the stream.
    pub fn head(&self) -> &[u8] {
        self.0.get_ref().0.get_ref()
    }
}

impl Read for Plain {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl BufRead for Plain {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.0.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        self.0.consume(amount);
    }
}

struct Stored<R> {
    file: R,
    meter: Meter,
}

impl<R: Read> Read for Stored<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).inspect(|&count| _ = self.meter.stored.fetch_add(count as u64, Relaxed))
    }
}

struct Inflating {
    decoder: Stream,
    name: &'static str,
    meter: Meter,
}

impl Read for Inflating {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(buffer).map_err(|error| {
            let (name, stored) = (self.name, self.meter.stored());
            let cause = match error.kind() {
                io::ErrorKind::FileTooLarge | io::ErrorKind::InvalidData => return error,
                io::ErrorKind::UnexpectedEof => format!("the {name} data is cut short by byte {stored}"),
                _ => format!("the {name} data is damaged before byte {stored}: {error}"),
            };
            io::Error::new(io::ErrorKind::InvalidData, cause)
        })?;
        if self.meter.inflated.fetch_add(count as u64, Relaxed) > FREE_INFLATION && self.meter.is_over_ratio() {
            let cause = format!(
                "its first {} bytes inflate past the limit of {} GiB and {MAX_RATIO} times their size; if it really \
                 holds traces, unpack it first",
                self.meter.stored(),
                FREE_INFLATION >> 30,
            );
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
        }
        Ok(count)
    }
}
