//! What an author has plainly asked of a release, in a message whose faults keep it from counting.
//!
//! The files of such a commit ship with the next release all the same. The planner refuses that
//! release unless it does what was asked.

use super::finding::{Quoted, Report};
use super::footer;
use super::header::PartialHeader;
use super::paragraph::Paragraphs;
use super::scope::Scope;
use super::unit::{Kind, ReleaseAs, Unit};
use crate::base::version::Bump;

/// Something that a release must not ignore.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Request {
    /// A hold or a pin.
    ReleaseAs,
    /// That pending work is discarded.
    Cancel,
    /// A move to a channel.
    Channel,
    /// At least this bump, as a breaking change asks for a major one.
    Bump(Bump),
}

/// A request that the units of its message do not carry.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IgnoredRequest {
    /// What was asked for.
    pub request: Request,
    /// The line that asks.
    pub line: String,
    /// The position of the unit that asks, from 0. `None` is the message as a whole.
    pub unit: Option<usize>,
    /// The scope of a header that is void. Without one, the request is for the packages of its unit.
    pub scope: Option<Scope<'static>>,
    /// Whether it is a `release` or a `cancel` unit that asks, and no change.
    pub is_control: bool,
}

impl Unit<'_> {
    /// What would be ignored if the unit were.
    pub fn requests(&self) -> impl Iterator<Item = Request> + use<> {
        let holds_or_pins = self.release_as.as_ref().is_some_and(|it| *it != ReleaseAs::Auto);
        let requests = [
            holds_or_pins.then_some(Request::ReleaseAs),
            (self.kind == Kind::Cancel).then_some(Request::Cancel),
            self.channel.is_some().then_some(Request::Channel),
            self.is_breaking.then_some(Request::Bump(Bump::Major)),
        ];
        requests.into_iter().flatten()
    }
}

/// The line of `message` that ends in `text`, fit for a diagnostic. Without one, `text` itself.
pub(crate) fn quote_line(message: &[u8], text: &str) -> String {
    let message = String::from_utf8_lossy(message);
    let line = message.lines().map(str::trim).find(|line| line.ends_with(text));
    Quoted(line.unwrap_or(text)).to_string()
}

/// Notes what the void unit with the header `line` and the text `below` asks for.
pub(super) fn note_void(line: &str, below: &str, report: &mut Report) {
    let header = PartialHeader::of(line).unwrap_or_default();
    let paragraphs = Paragraphs::read(below, &mut Report::default());
    let is_cancel = header.type_name == "cancel";
    let is_breaking = header.has_bang || paragraphs.is_breaking;
    let breaking_line = if is_breaking { Some(line) } else { paragraphs.breaking_line };
    let of_header = [
        is_cancel.then_some((Request::Cancel, line)),
        header.has_channel.then_some((Request::Channel, line)),
        breaking_line.filter(|_| !is_cancel).map(|line| (Request::Bump(Bump::Major), line)),
    ];
    let of_header = of_header.into_iter().flatten().map(|(request, line)| (request, line.into()));
    let requests = of_header.chain(paragraphs.footers.iter().filter_map(footer::request));
    let is_control = is_cancel || header.type_name == "release";
    report.set_unheeded(requests, header.scope.map(Scope::into_owned).as_ref(), is_control);
}
