//! `dispat explain`: what a code means.

use dispat_core::base::code::Code;

use crate::failure::{Exit, Failure};
use crate::log::Stream;

pub(super) fn run(text: &str) -> Result<Exit, Failure> {
    let Some(code) = Code::parse(text) else {
        let hint = "give the `code` of a line of the log, such as E336";
        return Err(Failure::usage(format_args!("there is no code {text:?}")).hint(hint));
    };
    super::print(Stream::Stdout, &format!("{code}: {}.\n\n{}\n", code.summary(), code.advice()))
}
