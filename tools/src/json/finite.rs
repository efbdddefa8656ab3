//! Writes JSON, and refuses NaN and infinity, which serde_json would write as `null`.

use std::fmt::{self, Display};

use serde::ser::{self, Error, Serialize, Serializer};

use super::pointer_step;

#[inline]
pub(crate) fn to_text<T: Serialize + ?Sized>(value: &T) -> serde_json::Result<String> {
    let text = serde_json::to_string(value)?;
    // Without a `null` there is nothing to look for.
    if text.contains("null")
        && let Err(Stop::At { number, pointer }) = value.serialize(Search::default())
    {
        return Err(refusal(number, &pointer));
    }
    Ok(text)
}

fn refusal(number: f64, pointer: &str) -> serde_json::Error {
    let place = if pointer.is_empty() { String::new() } else { format!(" at {pointer}") };
    Error::custom(format_args!("the number{place} is {number}, and JSON has only finite numbers"))
}

/// Visits every number of a value, and writes nothing.
#[derive(Default)]
struct Search {
    /// How many items of a list came before.
    items: usize,
    /// The variant whose fields these are.
    variant: Option<&'static str>,
}

#[derive(Debug)]
enum Stop {
    At {
        number: f64,
        pointer: String,
    },
    /// The value's own `Serialize` failed, which is for serde_json to tell.
    Failed,
}

type Searched = Result<(), Stop>;

impl Search {
    fn part<T: Serialize + ?Sized>(&self, step: &dyn Display, value: &T) -> Searched {
        value.serialize(Self::default()).map_err(|stop| self.place(step, stop))
    }

    fn place(&self, step: &dyn Display, mut stop: Stop) -> Stop {
        if let Stop::At { pointer, .. } = &mut stop {
            pointer.insert_str(
                0,
                &(self.variant.map(pointer_step).unwrap_or_default() + &pointer_step(&step.to_string())),
            );
        }
        stop
    }
}

macro_rules! nothing_in {
    ($($method:ident($($type:ty),*))*) => {$(
        fn $method(self, $(_: $type),*) -> Searched {
            Ok(())
        }
    )*};
}

macro_rules! opens {
    ($($kind:ident $method:ident($($type:ty),*))*) => {$(
        type $kind = Self;

        fn $method(self, $(_: $type),*) -> Result<Self, Stop> {
            Ok(self)
        }
    )*};
}

macro_rules! opens_variant {
    ($($kind:ident $method:ident)*) => {$(
        type $kind = Self;

        fn $method(self, _: &'static str, _: u32, variant: &'static str, _: usize) -> Result<Self, Stop> {
            Ok(Self { variant: Some(variant), ..self })
        }
    )*};
}

impl Serializer for Search {
    type Ok = ();
    type Error = Stop;

    fn serialize_f64(self, number: f64) -> Searched {
        if number.is_finite() { Ok(()) } else { Err(Stop::At { number, pointer: String::new() }) }
    }

    fn serialize_f32(self, number: f32) -> Searched {
        self.serialize_f64(number.into())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Searched {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Searched {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(self, _: &str, _: u32, variant: &str, value: &T) -> Searched {
        self.part(&variant, value)
    }

    nothing_in! {
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8]) serialize_none()
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
        serialize_unit() serialize_unit_struct(&'static str) serialize_unit_variant(&'static str, u32, &'static str)
    }

    opens! {
        SerializeSeq serialize_seq(Option<usize>)
        SerializeTuple serialize_tuple(usize)
        SerializeTupleStruct serialize_tuple_struct(&'static str, usize)
        SerializeMap serialize_map(Option<usize>)
        SerializeStruct serialize_struct(&'static str, usize)
    }

    opens_variant! { SerializeTupleVariant serialize_tuple_variant SerializeStructVariant serialize_struct_variant }
}

macro_rules! compound {
    ($($kind:ident { $($method:item)* })*) => {$(
        impl ser::$kind for Search {
            type Ok = ();
            type Error = Stop;

            $($method)*

            fn end(self) -> Searched {
                Ok(())
            }
        }
    )*};
}

macro_rules! lists {
    ($($kind:ident $method:ident)*) => {
        compound! {$($kind {
            fn $method<T: Serialize + ?Sized>(&mut self, item: &T) -> Searched {
                self.items += 1;
                self.part(&(self.items - 1), item)
            }
        })*}
    };
}

macro_rules! structs {
    ($($kind:ident)*) => {
        compound! {$($kind {
            fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Searched {
                self.part(&name, value)
            }
        })*}
    };
}

lists! {
    SerializeSeq serialize_element SerializeTuple serialize_element
    SerializeTupleStruct serialize_field SerializeTupleVariant serialize_field
}
structs! { SerializeStruct SerializeStructVariant }

compound! {
    SerializeMap {
        fn serialize_key<T: Serialize + ?Sized>(&mut self, _: &T) -> Searched {
            Ok(())
        }

        // A key is data, which an error should not quote.
        fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Searched {
            self.part(&"*", value)
        }
    }
}

impl Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the search has stopped")
    }
}

impl std::error::Error for Stop {}

impl Error for Stop {
    fn custom<T: Display>(_: T) -> Self {
        Self::Failed
    }
}
