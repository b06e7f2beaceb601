//! What JSON will take in memory, told before it is parsed. Its length says little: `[0,0,0]` grows
//! sixteenfold, and `[{"":0}]` nearly a hundredfold.

/// The most that one reply, or what is kept of one list, may take. A page of 500 Nodes or Machines
/// takes under half of it.
pub const HEAVIEST: usize = 256 << 20;

/// The first node of a `BTreeMap`.
const OBJECT: usize = 640;
/// The first allocation of a `Vec`.
const ARRAY: usize = 144;
/// A slot in either, with the room that growing leaves empty.
const ITEM: usize = 64;
/// The allocator's smallest piece.
const STRING: usize = 32;

/// An estimate in bytes, on the high side. Counting stops once it has passed [`HEAVIEST`].
pub fn of(json: &[u8]) -> usize {
    let mut weight = 0;
    let mut in_string = false;
    let mut bytes = json.iter();

    while let Some(byte) = bytes.next()
        && weight <= HEAVIEST
    {
        weight += match byte {
            b'"' => {
                in_string = !in_string;
                STRING / 2
            }
            b'\\' => {
                bytes.next();
                1
            }
            _ if in_string => 1,
            b'{' => OBJECT,
            b'[' => ARRAY,
            b',' => ITEM,
            _ => 0,
        };
    }
    weight
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn punctuation_counts_only_outside_strings() {
        assert_eq!(of(br#"[{}, 0]"#), ARRAY + OBJECT + ITEM);
        assert_eq!(of(br#""{\"[,""#), STRING + 4);
        assert_eq!(of(br#"["\\",{}]"#), ARRAY + STRING + 1 + ITEM + OBJECT);
    }
}
