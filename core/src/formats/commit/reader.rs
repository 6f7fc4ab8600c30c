//! Finds the units of a message, whoever wrote it: a person, git or a forge.

use super::finding::{GrammarError, Report};
use super::footer_values::Footers;
use super::header::{Header, PartialHeader, is_known_type};
use super::lines::lines;
use super::paragraph::Paragraphs;
use super::request::Request;
use super::revert::Revert;
use super::scope::Scope;
use super::squash::{self, Item};
use super::unit::{Kind, Unit};
use super::{Origin, footer, meaning, prose, split};
use crate::base::{Bump, Code};
use crate::formats::text::first_line;
use crate::model::workspace::ParserOptions;

pub(super) struct Reader<'r> {
    pub(super) options: &'r ParserOptions,
    pub(super) origin: &'r Origin<'r>,
    pub(super) report: Report,
}

/// The units in written order. An invalid one is `None`.
type Units<'a> = Vec<Option<Unit<'a>>>;

impl Reader<'_> {
    pub(super) fn message<'a>(&mut self, text: &'a str) -> Units<'a> {
        let (first, further) = split::units(text, self.options, self.origin, &mut self.report);
        let (count, most) = (1 + further.len(), self.options.limits.units_per_message);
        if count > most {
            let advice = "split the commit, or raise parser.limits.unitsPerMessage";
            let message =
                format!("the message has {count} units and the limit is {most}; {advice}");
            self.report.add(Code::E158, message);
            return Vec::new();
        }
        self.report.enter(0, count > 1);
        let mut units = self.first_piece(first);
        for piece in further {
            self.report.enter(units.len(), true);
            units.push(self.conventional(piece));
        }
        units
    }

    /// The text above the first separator, which need not be conventional.
    fn first_piece<'a>(&mut self, text: &'a str) -> Units<'a> {
        if self.origin.is_merge {
            return vec![self.merge(text)];
        }
        let (line, below) = first_line(text);
        let (header, error) = match Header::scan(line, self.options) {
            Ok(header) if header.is_known(self.options) && !header.is_from_git => {
                return vec![self.unit(header, below)];
            }
            Ok(header) => (header, None),
            Err(error) if error.is_unconventional() => (Header::other(line), Some(error)),
            Err(_) => return vec![self.conventional(text)],
        };

        let (above, mut items) = squash::split(below, self.options);
        if header.is_from_git {
            // A squashed revert lists itself again, and that entry has the hash.
            items.retain(|item| !Header::is_revert(first_line(&item.text).0, self.options));
        }
        let own_text = if header.is_from_git { below } else { above };
        let counts_anyway = header.is_from_git || error.is_none() && items.is_empty();
        let mut units = self.listed(&items);
        let listed = units.iter().flatten().map(|unit| unit.bump).max().unwrap_or(Bump::None);

        // The subject stands for whatever the list leaves unsaid.
        self.report.enter(units.len(), !units.is_empty());
        let own = self.unit(header, own_text);
        let is_known = |it: PartialHeader| is_known_type(&it.type_name, self.options);
        if error.is_some() && PartialHeader::of(line).is_some_and(is_known) {
            report_void_unit(line, own_text, &mut self.report);
        }
        match own {
            Some(own) if own.bump <= listed && !own.has_directives && !counts_anyway => {}
            own => units.push(own),
        }
        match error {
            Some(GrammarError { code, message }) if units.is_empty() => {
                self.report.add(code, message);
                units.push(None);
            }
            Some(GrammarError { code, message }) if self.origin.must_be_conventional => {
                self.report.add_to_message(code, message);
            }
            _ => {}
        }
        units
    }

    /// A merge lists no commits: those that it brings are in the history themselves.
    fn merge<'a>(&mut self, text: &'a str) -> Option<Unit<'a>> {
        let mut first_lines = lines(text).filter(|line| !line.text.is_empty()).take(2);
        let title = first_lines.find(|it| !it.is_quoted && Header::is_title(it.text, self.options));
        if let Some(title) = title {
            let mut unit = self.conventional(&text[title.start..])?;
            if Header::other(first_line(text).0).has_bang && !unit.kind.is_control() {
                unit.is_breaking = true;
                unit.bump = Bump::Major;
            }
            return Some(unit);
        }
        let (line, below) = first_line(text);
        let header = Header::scan(line, self.options).ok();
        let header = header.filter(|header| header.type_name == "cancel");
        let unit = self.unit(header.unwrap_or_else(|| Header::other(line)), below);
        unit.filter(|unit| unit.bump != Bump::None || unit.has_directives || unit.kind.is_control())
    }

    fn listed(&mut self, items: &[Item]) -> Units<'static> {
        let mut units: Units = Vec::new();
        for item in items {
            self.report.enter(units.len(), true);
            let (line, below) = first_line(item.text.trim_end());
            let unit = match Header::scan(line, self.options) {
                Err(error) if error.is_unconventional() => self.unit(Header::other(line), below),
                _ => self.conventional(item.text.trim_end()),
            };
            let unit = unit.map(|unit| {
                let body = item.own_part(&unit.body).to_owned().into();
                let breaking = item.own_part(&unit.breaking).to_owned();
                let is_last = item.own_part(&unit.body).len() == unit.body.len();
                let remarks = if is_last { unit.remarks } else { String::new() };
                Unit { body, breaking, remarks, ..unit }.into_owned()
            });
            // People repeat a subject while they work on one thing.
            match (units.last_mut(), unit) {
                (Some(Some(last)), Some(unit)) if prose::is_same_change(last, &unit) => {
                    prose::take_over(last, &unit);
                }
                (_, unit) => units.push(unit),
            }
        }
        units
    }

    fn conventional<'a>(&mut self, text: &'a str) -> Option<Unit<'a>> {
        let (line, below) = first_line(text);
        match Header::scan(line, self.options) {
            Ok(header) => self.unit(header, below),
            Err(GrammarError { code, message }) => {
                self.report.add(code, message);
                report_void_unit(line, below, &mut self.report);
                None
            }
        }
    }

    fn unit<'a>(&mut self, header: Header<'a>, below: &'a str) -> Option<Unit<'a>> {
        let Self { options, origin, report } = self;
        let revert = if header.is_from_git || header.type_name == "revert" {
            Some(Revert::of_header(header.line, header.description, below))
        } else {
            Revert::of_body(below)
        };
        let paragraphs = Paragraphs::read(below, report);
        let body = split::unescape(paragraphs.body, &options.separator);
        let (text, body_length) = (below.trim_start_matches('\n'), paragraphs.body.len());
        let breaking = paragraphs.is_breaking.then(|| prose::breaking(text, body_length, options));
        let remarks = prose::remarks(text, body_length, options);
        let footers = Footers::read(paragraphs, &header, options, report);
        let other_bump = if origin.is_merge { Bump::None } else { options.other_commits };
        let line = header.line;
        let mut unit = meaning::resolve(header, body, footers, other_bump, options, report);
        unit.breaking = breaking.unwrap_or_default();
        unit.remarks = remarks;
        if matches!(unit.kind, Kind::Change(_)) {
            meaning::add_revert(&mut unit, revert, options);
        }
        if report.unit_has_error {
            report_void_unit(line, below, report);
            return None;
        }
        Some(unit)
    }
}

/// Notes what the void unit with the header `line` and the text `below` asks for.
pub(super) fn report_void_unit(line: &str, below: &str, report: &mut Report) {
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
    let scope = header.scope.map(Scope::into_owned);
    report.add_ignored_by_void_unit(requests, scope.as_ref(), is_control);
}
