//! What this machine calls itself, and its source of randomness.

use std::env::consts::{ARCH, OS};
use std::io;

use dispat_core::model::workspace::Platform;

/// The name of this machine, for people to read.
pub fn host_name() -> String {
    match rustix::system::uname().nodename().to_string_lossy() {
        name if name.is_empty() => "unknown".to_owned(),
        name => name.into_owned(),
    }
}

/// How many processors this process may use, within the limits of its container.
pub fn processors() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The system and processor that this program was built for, as in `linux_amd64`.
pub fn target_name() -> String {
    let Platform { os, arch } = host_platform();
    format!("{os}_{arch}")
}

/// The same, as `buildPlatforms` spells it.
pub fn host_platform() -> Platform {
    let is_little_endian = cfg!(target_endian = "little");
    let system = if OS == "macos" { "darwin" } else { OS };
    let processor = match ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        "loongarch64" => "loong64",
        "powerpc64" if is_little_endian => "ppc64le",
        "powerpc64" => "ppc64",
        "mips64" if is_little_endian => "mips64le",
        "mips" if is_little_endian => "mipsle",
        other => other,
    };
    Platform { os: system.into(), arch: processor.into() }
}

/// 128 random bits from the operating system, as 32 hex digits.
pub fn random_id() -> io::Result<String> {
    let mut bits = [0; 16];
    getrandom::fill(&mut bits)
        .map_err(|error| io::Error::other(format!("cannot get random bytes: {error}")))?;
    Ok(format!("{:032x}", u128::from_be_bytes(bits)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_ids_are_32_hex_digits_and_differ() {
        let id = random_id().unwrap();
        assert!(id.len() == 32 && id.bytes().all(|digit| digit.is_ascii_hexdigit()), "{id}");
        assert_ne!(id, random_id().unwrap());
    }
}
