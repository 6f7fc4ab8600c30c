//! The `dispat` program: it parses the command line, wires the adapters to the core and prints.

fn main() {}
