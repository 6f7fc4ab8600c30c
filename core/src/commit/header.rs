//! The first line of a unit: `type(scopes)directives!: description`.
//!
//! The line is scanned once from the left, and the first error ends the scan.

use std::borrow::Cow;

use super::finding::{Quoted, Report};
use super::paragraph::BREAKING_KEYS;
use super::scope::{Scope, is_term_char};
use super::value::{Setting, Settings};
use crate::code::Code;
use crate::workspace::{Depth, ParserOptions};

const SHAPE: &str = "`type(scope): description`";
const VALUE_ENDS: [char; 5] = ['^', '+', '%', '!', ':'];

pub(super) struct Header<'a> {
    pub(super) type_name: Cow<'a, str>,
    pub(super) scope: Option<Scope<'a>>,
    pub(super) directives: Directives,
    pub(super) has_bang: bool,
    pub(super) description: &'a str,
}

#[derive(Default)]
pub(super) struct Directives {
    pub(super) settings: Settings,
    /// The depth that `^` or `^^` implies.
    pub(super) caret_depth: Option<Depth>,
    written: [bool; Setting::ALL.len()],
}

impl Directives {
    pub(super) fn is_empty(&self) -> bool {
        !self.written.contains(&true)
    }

    /// Holds an explicit `depth` against `^^`, and gives whether the two agree.
    pub(super) fn check_depth(&self, depth: Option<Depth>, report: &mut Report) -> bool {
        match (self.caret_depth, depth) {
            (Some(Depth::All), Some(Depth::All)) => {
                report.add(Code::W110, "`^^` already reaches every consumer; drop the depth");
                true
            }
            (Some(Depth::All), Some(Depth::Edges(edges))) => {
                let advice = "write `^` to give a depth";
                report.add(Code::E113, format!("`^^` means depth all, not {edges}; {advice}"));
                false
            }
            _ => true,
        }
    }
}

impl<'a> Header<'a> {
    /// `is_scoped` is set once the scan reaches a scope list, even if it then fails.
    pub(super) fn scan(
        line: &'a str,
        options: &ParserOptions,
        is_scoped: &mut bool,
        report: &mut Report,
    ) -> Option<Self> {
        let mut scanner = Scanner { line, rest: line, options, report };
        let type_name = scanner.type_name()?;
        *is_scoped = scanner.eat('(');
        let scope = if *is_scoped { Some(scanner.scope()?) } else { None };
        let directives = scanner.directives()?;
        let has_bang = scanner.eat('!');
        let description = scanner.description()?;
        Some(Self { type_name, scope, directives, has_bang, description })
    }
}

struct Scanner<'a, 'b> {
    line: &'a str,
    rest: &'a str,
    options: &'b ParserOptions,
    report: &'b mut Report,
}

impl<'a> Scanner<'a, '_> {
    fn type_name(&mut self) -> Option<Cow<'a, str>> {
        if BREAKING_KEYS.iter().any(|key| self.line.starts_with(key)) {
            return self.fail(Code::E100, "starts with a footer; write a header like `feat!: ...`");
        }
        let lenient = self.options.lenient;
        let is_capital = |c: char| c.is_ascii_uppercase();
        let word = self.take_while(|c| c.is_ascii_lowercase() || lenient && is_capital(c));
        if self.rest.starts_with(is_capital) {
            let advice = format!("write {SHAPE} with the type in lower case");
            return self.fail(Code::E101, &format!("has a capital in its type; {advice}"));
        }
        if word.is_empty() {
            return self.fail(Code::E100, &format!("has no type; write {SHAPE}"));
        }
        let mut name = Cow::Borrowed(word);
        if word.contains(is_capital) {
            name = word.to_ascii_lowercase().into();
            let message = format!("write the type {} as {}", Quoted(word), Quoted(&name));
            self.report.add(Code::W101, message);
        }
        if self.rest.starts_with(|c| c != '(' && !VALUE_ENDS.contains(&c)) {
            let advice = format!("write {SHAPE} with only letters in the type");
            return self.fail(Code::E101, &format!("does not start with a type; {advice}"));
        }
        Some(name)
    }

    /// Reads from just after `(` through `)`.
    fn scope(&mut self) -> Option<Scope<'a>> {
        let list = self.rest;
        let most = self.options.limits.scope_terms_per_unit;
        for _ in 0..most {
            let term = self.take_while(is_term_char);
            match self.rest.chars().next() {
                None | Some('(' | ':') => {
                    let complaint = "leaves its scope list open; write `type(a,b): description`";
                    return self.fail(Code::E103, complaint);
                }
                Some(',' | ')') if term.is_empty() => {
                    let complaint = "has an empty scope; name a package, or drop the `,` or `()`";
                    return self.fail(Code::E104, complaint);
                }
                Some(',') => self.rest = self.rest[1..].trim_start_matches(' '),
                Some(')') => {
                    let scope = Scope::new(&list[..list.len() - self.rest.len()]);
                    self.rest = &self.rest[1..];
                    return Some(scope);
                }
                Some(_) => {
                    let complaint = "has a space or a control character in a scope; write `(a,b)`";
                    return self.fail(Code::E102, complaint);
                }
            }
        }
        let advice = "use a glob, or raise parser.limits.scopeTermsPerUnit";
        self.fail(Code::E158, &format!("has more than {most} scopes; {advice}"))
    }

    fn directives(&mut self) -> Option<Directives> {
        let mut found = Directives::default();
        while let Some(mark @ ('^' | '+' | '%')) = self.rest.chars().next() {
            let sigil = self.take_while(|c| c == mark);
            let setting = match sigil {
                "^^" => Some(Setting::Bump),
                _ => Setting::ALL.into_iter().find(|setting| setting.sigil() == sigil),
            };
            let Some(setting) = setting.filter(|setting| !found.written[*setting as usize]) else {
                let complaint = format!("repeats `{mark}`; write each directive once");
                return self.fail(Code::E110, &complaint);
            };
            found.written[setting as usize] = true;
            if setting == Setting::Bump {
                found.caret_depth = Some(if sigil == "^" { Depth::Edges(1) } else { Depth::All });
            }

            let value = self.take_while(|c| !VALUE_ENDS.contains(&c));
            let allowed = self.options.allowed_channels.as_deref();
            if !value.is_empty() {
                let read = found.settings.set(setting, value, allowed);
                read.map_err(|error| self.report.add(error.code, error.message)).ok()?;
            } else if setting != Setting::Bump {
                let example = if mark == '+' { "2" } else { "beta" };
                let complaint = format!("has no value after `{sigil}`; write `{sigil}{example}`");
                return self.fail(Code::E111, &complaint);
            }
            if matches!(setting, Setting::Bump | Setting::Depth)
                && !found.check_depth(found.settings.depth, self.report)
            {
                return None;
            }
        }
        Some(found)
    }

    fn description(&mut self) -> Option<&'a str> {
        if self.rest.starts_with('(') {
            let complaint = "has a misplaced `(`; write one scope list, right after the type";
            return self.fail(Code::E103, complaint);
        }
        if !self.eat(':') {
            let advice = "write `type(scope): description`, with any `!` just before the colon";
            return self.fail(Code::E120, &format!("lacks a colon where one is due; {advice}"));
        }
        if self.rest.is_empty() {
            return self.fail(Code::E121, "has no description; say what changed after the colon");
        }
        match self.take_while(|c| c == ' ').len() {
            1 => {}
            0 if self.options.lenient => self.report.add(Code::W121, "put a space after the colon"),
            _ => return self.fail(Code::E120, "needs exactly one space after the colon"),
        }
        let length = self.rest.chars().count();
        if let Some(most) = self.options.max_description_length.filter(|most| length > *most) {
            let advice = format!("keep it to {most} and move the rest into the body");
            self.report
                .add(Code::W120, format!("the description has {length} characters; {advice}"));
        }
        Some(self.rest)
    }

    fn eat(&mut self, wanted: char) -> bool {
        self.rest.strip_prefix(wanted).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let end = self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(end);
        self.rest = rest;
        taken
    }

    fn fail<T>(&mut self, code: Code, complaint: &str) -> Option<T> {
        self.report.add(code, format!("the header {} {complaint}", Quoted(self.line)));
        None
    }
}
