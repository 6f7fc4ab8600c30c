//! Git's deltas: the size of the base, the size of the result, then instructions to copy a stretch
//! of the base or to insert bytes.

/// The object that `delta` makes of `base`, unless the delta is damaged or makes over `limit` bytes.
pub(super) fn apply(base: &[u8], mut delta: &[u8], limit: usize) -> Option<Vec<u8>> {
    let (base_size, size) = (read_size(&mut delta)?, read_size(&mut delta)?);
    if base_size != base.len() || size > limit {
        return None;
    }
    let mut result = Vec::with_capacity(size);
    while let Some(&instruction) = delta.split_off_first() {
        let stretch = match instruction {
            0 => return None,
            1..0x80 => delta.split_off(..usize::from(instruction))?,
            0x80.. => {
                let start = read_sparse(&mut delta, instruction & 0x0f)?;
                let length = read_sparse(&mut delta, instruction >> 4 & 0x07)?;
                base.get(start..)?.get(..if length == 0 { 0x10000 } else { length })?
            }
        };
        if stretch.len() > size - result.len() {
            return None;
        }
        result.extend_from_slice(stretch);
    }
    (result.len() == size).then_some(result)
}

/// Seven bits a byte, the lowest first. The eighth says that more follow.
fn read_size(delta: &mut &[u8]) -> Option<usize> {
    let mut size = 0;
    for shift in (0..usize::BITS).step_by(7) {
        let byte = *delta.split_off_first()?;
        size |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(size);
        }
    }
    None
}

/// A little-endian number, of which only the bytes that have a bit in `present` are stored.
fn read_sparse(delta: &mut &[u8], present: u8) -> Option<usize> {
    let mut stored = (0..4).filter(|byte| present >> byte & 1 == 1);
    stored.try_fold(0, |sum, byte| Some(sum | usize::from(*delta.split_off_first()?) << (8 * byte)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stretches_are_copied_and_inserted() {
        let delta = [6, 6, 0x91, 4, 2, 2, b'-', b'-', 0x90, 2];
        assert_eq!(apply(b"abcdef", &delta, 6).unwrap(), b"ef--ab");
    }

    #[test]
    fn a_copy_without_a_length_takes_64_kib() {
        let base: Vec<u8> = (0..=250).cycle().take(0x10100).collect();
        let delta = [0x80, 0x82, 4, 0x80, 0x80, 4, 0x82, 1];
        assert_eq!(apply(&base, &delta, usize::MAX).unwrap(), base[0x100..]);
    }

    #[test]
    fn a_damaged_delta_makes_nothing() {
        for (fault, delta) in [
            ("no sizes", &[][..]),
            ("an endless size", &[0xff; 12]),
            ("another base", &[4, 1, 0x90, 1]),
            ("over the limit", &[3, 9, 0x90, 3, 0x90, 3, 0x90, 3]),
            ("a reserved instruction", &[3, 0, 0]),
            ("a copy past the base", &[3, 2, 0x91, 2, 2]),
            ("a cut insertion", &[3, 2, 2, b'a']),
            ("too much", &[3, 2, 0x90, 3]),
            ("too little", &[3, 2, 0x90, 1]),
        ] {
            assert_eq!(apply(b"abc", delta, 8), None, "{fault}");
        }
    }
}
