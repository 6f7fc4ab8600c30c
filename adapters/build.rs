//! Stops the build early on a system without Unix's processes and signals.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var_os("CARGO_CFG_UNIX").is_none() {
        println!(
            "cargo::error=dispat runs on Linux and macOS. On Windows, install and run it inside WSL \
             (`wsl --install`)."
        );
    }
}
