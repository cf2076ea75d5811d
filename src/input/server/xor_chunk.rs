//! Prometheus's XOR chunks of float samples, as `tsdb/docs/format/chunks.md` describes them.

use crate::base::time::Timestamp;

/// The samples of one series, as two lists of one length.
#[derive(Default)]
pub struct Floats {
    pub times: Vec<Timestamp>,
    pub values: Vec<f64>,
}

/// Reads bits, the highest of each byte first. Past the end it reads zeros, so that only the end needs a check.
struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl Bits<'_> {
    /// The next bits, of which at least 56 are real.
    #[inline(always)]
    fn peek(&self) -> u64 {
        let rest = self.bytes.get(self.position / 8..).unwrap_or_default();
        let word = match rest.first_chunk() {
            Some(word) => *word,
            None => std::array::from_fn(|place| rest.get(place).copied().unwrap_or(0)),
        };
        u64::from_be_bytes(word) << (self.position % 8)
    }

    /// `count` is from 1 to 64.
    #[inline(always)]
    fn take(&mut self, count: u32) -> u64 {
        if count <= 56 {
            return self.take_few(count);
        }
        let high = self.take_few(32);
        (high << (count - 32)) | self.take_few(count - 32)
    }

    #[inline(always)]
    fn take_few(&mut self, count: u32) -> u64 {
        let bits = self.peek() >> (64 - count);
        self.position += count as usize;
        bits
    }

    /// Counts ones up to a zero, which is taken too, or up to `most`.
    #[inline(always)]
    fn ones(&mut self, most: u32) -> u32 {
        let ones = self.peek().leading_ones().min(most);
        self.position += (ones + 1).min(most) as usize;
        ones
    }

    fn varint(&mut self) -> u64 {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.take(8);
            value |= (byte & 0x7f) << shift;
            if byte < 0x80 {
                break;
            }
        }
        value
    }

    /// By how much the distance between two samples differs from the distance before.
    #[inline(always)]
    fn change_of_spacing(&mut self) -> i64 {
        let width = match self.ones(4) {
            0 => return 0,
            1 => 14,
            2 => 17,
            3 => 20,
            _ => return self.take(64) as i64,
        };
        let bits = self.take(width) as i64;
        if bits > 1 << (width - 1) { bits - (1 << width) } else { bits }
    }
}

/// Adds a chunk's samples to `out`. `None` if the chunk is damaged.
pub fn decode(chunk: &[u8], out: &mut Floats) -> Option<()> {
    let (count, bytes) = chunk.split_first_chunk()?;
    let count = u16::from_be_bytes(*count);
    if count == 0 {
        return Some(());
    }
    let mut bits = Bits { bytes, position: 0 };
    let zigzag = bits.varint();
    let mut time = (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64);
    let mut value = bits.take(64);
    out.times.push(Timestamp::from_millis(time));
    out.values.push(f64::from_bits(value));

    let mut spacing = 0_i64;
    // Where in a value the bits that change lie.
    let (mut width, mut trailing) = (64, 0);
    for index in 1..count {
        spacing = if index == 1 { bits.varint() as i64 } else { spacing.wrapping_add(bits.change_of_spacing()) };
        time = time.wrapping_add(spacing);
        let ones = bits.ones(2);
        if ones == 2 {
            let header = bits.take(11) as u32;
            width = if header.is_multiple_of(64) { 64 } else { header % 64 };
            trailing = 64_u32.checked_sub(header / 64 + width)?;
        }
        if ones > 0 {
            value ^= bits.take(width) << trailing;
        }
        out.times.push(Timestamp::from_millis(time));
        out.values.push(f64::from_bits(value));
    }
    (bits.position <= 8 * bytes.len()).then_some(())
}

#[cfg(test)]
mod tests {
    use super::{Floats, decode};

    /// Three samples: 1 at 1000 ms, the same at 2000 ms, and 2 at 2999 ms.
    fn chunk() -> Vec<u8> {
        let first = format!("{:016b}{:064b}", 0xd00f, 1.0_f64.to_bits());
        let second = format!("{:016b}0", 0xe807);
        let third = format!("10{}11{:05b}{:06b}{}", "1".repeat(14), 1, 11, "1".repeat(11));
        let bits = format!("{:016b}{first}{second}{third}", 3);
        let byte = |bits: &[u8]| u8::from_str_radix(&format!("{:0<8}", String::from_utf8_lossy(bits)), 2).unwrap();
        bits.as_bytes().chunks(8).map(byte).collect()
    }

    #[test]
    fn a_chunk_is_read_and_a_cut_one_is_refused() {
        let mut floats = Floats::default();
        decode(&chunk(), &mut floats).unwrap();
        assert_eq!(floats.times.iter().map(|time| time.millis()).collect::<Vec<_>>(), [1000, 2000, 2999]);
        assert_eq!(floats.values, [1.0, 1.0, 2.0]);
        for len in 0..chunk().len() {
            assert_eq!(decode(&chunk()[..len], &mut floats), None, "{len}");
        }
    }
}
