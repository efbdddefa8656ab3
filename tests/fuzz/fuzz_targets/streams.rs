//! Any bytes as a response, in every dialect: however they are split, they give the same turn.
#![no_main]

use toolwright::wire::{StreamReader, Turn};
use toolwright::{Dialect, Limits};

fn in_pieces(dialect: Dialect, bytes: &[u8], size: usize) -> Option<Turn> {
    let mut reader = StreamReader::new(dialect, &Limits::default());
    bytes.chunks(size).try_for_each(|piece| reader.feed(piece)).ok()?;
    reader.finish().ok()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let told = |turn: Option<Turn>| {
        turn.map(|turn| (serde_json::to_string(&turn).unwrap(), turn.calls().len(), turn.reply(&[])))
    };
    for &dialect in Dialect::ALL {
        let whole = told(Turn::read(dialect, bytes, &Limits::default()).ok());
        assert_eq!(told(in_pieces(dialect, bytes, 1 + bytes.len() % 13)), whole, "{dialect}");
    }
});
