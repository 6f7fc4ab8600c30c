//! The first line of a unit: `type(scopes)directives!: description`.
//!
//! The line is scanned once from the left, and the first error ends the scan. A slip that has only one
//! reading, such as a capital or a missing space, is no error.

use std::borrow::Cow;

use super::finding::{GrammarError, Quoted};
use super::footer::breaking_text;
use super::scope::Scope;
use super::subject::{peel_reverts, without_decoration, without_forge_words};
use super::value::{Setting, Settings};
use crate::base::Code;
use crate::model::workspace::{Depth, ParserOptions};

const SHAPE: &str = "`type(scope): description`";
const VALUE_ENDS: [char; 5] = ['^', '+', '%', '!', ':'];

#[derive(Default)]
pub(super) struct Header<'a> {
    /// The line without what a forge or an emoji has put before it.
    pub(super) line: &'a str,
    /// In lower case. It is empty if the line is not conventional.
    pub(super) type_name: Cow<'a, str>,
    pub(super) scope: Option<Scope<'a>>,
    pub(super) directives: Directives,
    pub(super) has_bang: bool,
    pub(super) description: &'a str,
    /// Whether it is `Revert "..."` or `Reapply "..."`.
    pub(super) is_from_git: bool,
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

    /// Holds an explicit `depth` against `^^`.
    pub(super) fn check_depth(&self, depth: Option<Depth>) -> Option<GrammarError> {
        let error = |code, message| Some(GrammarError { code, message });
        match (self.caret_depth?, depth?) {
            (Depth::All, Depth::All) => {
                error(Code::W110, "`^^` already reaches every consumer; drop the depth".into())
            }
            (Depth::All, Depth::Edges(edges)) => {
                let message =
                    format!("`^^` means depth all, not {edges}; write `^` to give a depth");
                error(Code::E113, message)
            }
            (Depth::Edges(_), _) => None,
        }
    }
}

impl<'a> Header<'a> {
    pub(super) fn scan(written: &'a str, options: &ParserOptions) -> Result<Self, GrammarError> {
        let line = without_decoration(without_forge_words(written));
        let (reverts, original) = peel_reverts(line);
        if reverts == 0 {
            return Scanner { written, rest: line, options }.header();
        }
        let rest = without_decoration(without_forge_words(original));
        let target = Scanner { written, rest, options }.header().ok();
        let target = target.filter(|target| !matches!(&*target.type_name, "cancel" | "release"));
        let mut header = Self { line, description: line, is_from_git: true, ..Self::default() };
        header.type_name = "revert".into();
        if let Some(target) = target {
            // Reverting a revert makes the original change again.
            if reverts % 2 == 0 && options.types.contains_key(&*target.type_name) {
                header.type_name = target.type_name;
                header.directives = target.directives;
            }
            header.has_bang = reverts % 2 == 0 && target.has_bang;
            header.scope = target.scope;
        }
        Ok(header)
    }

    /// Stands in for the header of a message that is not conventional.
    pub(super) fn other(written: &'a str) -> Self {
        let line = without_forge_words(written);
        let breaking = breaking_text(without_decoration(line));
        let description = breaking.filter(|text| !text.is_empty()).unwrap_or(line);
        let description = if description.is_empty() { "(no message)" } else { description };
        Self { line, has_bang: breaking.is_some(), description, ..Self::default() }
    }

    pub(super) fn is_known(&self, options: &ParserOptions) -> bool {
        is_known_type(&self.type_name, options)
    }

    /// Whether a `line` among other text is meant as a header, valid or not.
    pub(super) fn is_conventional(line: &str, options: &ParserOptions) -> bool {
        // Most lines are prose, and need no scan.
        if !line.contains([':', '"']) {
            return false;
        }
        match Header::scan(line, options) {
            Ok(header) => header.is_known(options) || header.has_bang,
            Err(error) => !error.is_unconventional(),
        }
    }

    /// The same for the title of a merge or of a squashed commit. A `cancel` is none, since from
    /// there it would drop more than its author has seen.
    pub(super) fn is_title(line: &str, options: &ParserOptions) -> bool {
        Self::is_conventional(line, options)
            && !Header::scan(line, options).is_ok_and(|header| header.type_name == "cancel")
    }

    pub(super) fn is_revert(line: &str, options: &ParserOptions) -> bool {
        Header::scan(line, options).is_ok_and(|it| it.is_from_git || it.type_name == "revert")
    }

    /// The scope of a `line` that starts as a header does, however it goes on.
    pub(super) fn scope_in(line: &'a str) -> Option<Scope<'a>> {
        let (word, rest) = split_type(without_decoration(line));
        let (list, _) = split_scope(rest.trim_start_matches(['!', ' ']))?;
        let is_header = !word.is_empty() && (rest.starts_with('(') || line.contains(':'));
        Scope::of_header(list).filter(|_| is_header)
    }
}

/// What can still be read of a line that was meant as a header, whatever is wrong with it.
#[derive(Default)]
pub(super) struct PartialHeader<'a> {
    /// In lower case.
    pub(super) type_name: String,
    pub(super) scope: Option<Scope<'a>>,
    pub(super) has_bang: bool,
    pub(super) has_channel: bool,
}

impl<'a> PartialHeader<'a> {
    /// `None` for prose, where neither a scope nor a colon follows the first word.
    pub(super) fn of(written: &'a str) -> Option<Self> {
        let (word, rest) = split_type(without_decoration(without_forge_words(written)));
        let (list, after) = split_scope(rest.trim_start_matches(['!', ' '])).unwrap_or(("", rest));
        let end = after.find(|c: char| c == ':' || c.is_whitespace()).unwrap_or(after.len());
        let (marks, tail) = after.split_at(end);
        let has_scope = !list.is_empty() && !rest.starts_with(' ');
        let is_prose = word == "Cancel" && list.is_empty();
        (!word.is_empty() && !is_prose && (has_scope || tail.starts_with(':'))).then(|| Self {
            type_name: word.to_ascii_lowercase(),
            scope: Scope::of_header(list),
            has_bang: marks.contains('!') || rest.starts_with('!'),
            has_channel: marks.contains('%'),
        })
    }
}

pub(super) fn is_known_type(name: &str, options: &ParserOptions) -> bool {
    options.types.contains_key(name) || matches!(name, "cancel" | "release" | "revert")
}

/// Cuts off a letter and the letters and digits after it.
fn split_type(line: &str) -> (&str, &str) {
    if !line.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return ("", line);
    }
    line.split_at(line.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(line.len()))
}

/// Cuts off what the parentheses at the start of `text` hold. `(a)(b)` holds `a)(b`.
fn split_scope(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('(')?;
    let mut open = 1_usize;
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'(' => open += 1,
            b')' => open -= 1,
            _ => {}
        }
        if open == 0 && !text[at + 1..].starts_with('(') {
            return Some((&text[..at], &text[at + 1..]));
        }
    }
    None
}

struct Scanner<'a, 'b> {
    written: &'a str,
    rest: &'a str,
    options: &'b ParserOptions,
}

impl<'a> Scanner<'a, '_> {
    fn header(mut self) -> Result<Header<'a>, GrammarError> {
        let line = self.rest;
        let type_name = self.type_name()?;
        let has_early_bang = self.rest.starts_with("!(") && self.eat('!');
        let scope = self.scope()?;
        let directives = self.directives().map_err(|error| {
            // `C++: add bindings` is no attempt at a directive.
            let is_attempt = is_known_type(&type_name, self.options) || scope.is_some();
            if is_attempt { error } else { self.unconventional() }
        })?;
        let has_bang = self.eat('!') || has_early_bang;
        let description = self.description()?;
        Ok(Header { line, type_name, scope, directives, has_bang, description, is_from_git: false })
    }

    fn type_name(&mut self) -> Result<Cow<'a, str>, GrammarError> {
        if self.written.is_empty() {
            let message = format!("the message is empty; write {SHAPE}");
            return Err(GrammarError { code: Code::E002, message });
        }
        if breaking_text(self.rest).is_some() {
            return self.fail(Code::E100, "starts with a footer; write a header like `feat!: ...`");
        }
        let (word, rest) = split_type(self.rest);
        if word.is_empty() {
            return self.fail(Code::E100, &format!("has no type; write {SHAPE}"));
        }
        let has_capital = word.contains(|c: char| c.is_ascii_uppercase());
        let name: Cow<str> =
            if has_capital { word.to_ascii_lowercase().into() } else { word.into() };
        self.rest = rest;
        if is_known_type(&name, self.options) && rest.trim_start().starts_with(['(', ':']) {
            self.rest = rest.trim_start();
        }
        // `Cancel: orders on logout` describes a change, and must not drop pending work.
        let is_prose = has_capital && name == "cancel" && !self.rest.starts_with('(');
        if is_prose || self.rest.starts_with(|c| c != '(' && !VALUE_ENDS.contains(&c)) {
            return Err(self.unconventional());
        }
        Ok(name)
    }

    fn scope(&mut self) -> Result<Option<Scope<'a>>, GrammarError> {
        if !self.rest.starts_with('(') {
            return Ok(None);
        }
        let Some((list, rest)) = split_scope(self.rest) else {
            let problem = "leaves its scope list open; write `type(a,b): description`";
            return self.fail(Code::E103, problem);
        };
        self.rest = rest;
        let scope = Scope::of_header(list);
        let most = self.options.limits.scope_terms_per_unit;
        if scope.as_ref().is_some_and(|scope| scope.terms().count() > most) {
            let advice = "use a glob, or raise parser.limits.scopeTermsPerUnit";
            return self.fail(Code::E158, &format!("has more than {most} scopes; {advice}"));
        }
        Ok(scope)
    }

    fn directives(&mut self) -> Result<Directives, GrammarError> {
        let mut found = Directives::default();
        while let Some(mark @ ('^' | '+' | '%')) = self.rest.chars().next() {
            let sigil = self.take_while(|c| c == mark);
            let setting = match sigil {
                "^^" => Some(Setting::Bump),
                _ => Setting::ALL.into_iter().find(|setting| setting.sigil() == sigil),
            };
            let Some(setting) = setting.filter(|setting| !found.written[*setting as usize]) else {
                let problem = format!("repeats `{mark}`; write each directive once");
                return self.fail(Code::E110, &problem);
            };
            found.written[setting as usize] = true;
            if setting == Setting::Bump {
                found.caret_depth = Some(if sigil == "^" { Depth::Edges(1) } else { Depth::All });
            }

            let value = self.take_while(|c| !VALUE_ENDS.contains(&c));
            let allowed = self.options.allowed_channels.as_deref();
            if !value.is_empty() {
                found.settings.set(setting, value, allowed)?;
            } else if setting != Setting::Bump {
                let example = if mark == '+' { "2" } else { "beta" };
                let problem = format!("has no value after `{sigil}`; write `{sigil}{example}`");
                return self.fail(Code::E111, &problem);
            }
        }
        Ok(found)
    }

    fn description(&mut self) -> Result<&'a str, GrammarError> {
        if self.rest.starts_with('(') {
            let problem = "has a misplaced `(`; write one scope list, right after the type";
            return self.fail(Code::E103, problem);
        }
        self.rest = self.rest.trim_start();
        if !self.eat(':') {
            let advice = "write `type(scope): description`, with any `!` just before the colon";
            return self.fail(Code::E120, &format!("lacks a colon where one is due; {advice}"));
        }
        // The colon of `https://example.com` or of `Foo::bar` ends no type.
        let is_path = self.rest.starts_with(':') && !self.rest[1..].contains(':');
        if self.rest.starts_with("//") || is_path {
            return Err(self.unconventional());
        }
        match self.rest.trim_start() {
            "" => self.fail(Code::E121, "has no description; say what changed after the colon"),
            description => Ok(description),
        }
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

    fn unconventional(&self) -> GrammarError {
        self.error(Code::E101, &format!("does not start with a type; write {SHAPE}"))
    }

    fn fail<T>(&self, code: Code, problem: &str) -> Result<T, GrammarError> {
        Err(self.error(code, problem))
    }

    fn error(&self, code: Code, problem: &str) -> GrammarError {
        GrammarError { code, message: format!("the header {} {problem}", Quoted(self.written)) }
    }
}
