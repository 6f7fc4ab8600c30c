//! A request to a stand-in, taken apart.

use serde_json::Value;

use crate::support::web::{Reply, Request};

const LARGEST_PAGE: usize = 100;

pub(super) struct Call<'a> {
    pub(super) request: &'a Request,
    /// The segments before the path in the repository, such as `repos/acme/shop`.
    pub(super) place: Vec<String>,
    path: Vec<String>,
    query: Vec<(String, String)>,
    /// The body, or null if that is not JSON.
    pub(super) document: Value,
    /// Whether only part of the body has arrived.
    pub(super) is_broken: bool,
}

impl<'a> Call<'a> {
    pub(super) fn of(request: &'a Request) -> Self {
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        let mut place: Vec<_> = path.split('/').skip(1).map(decode).collect();
        let length = if place[0] == "repos" { 3 } else { 4 };
        let path = place.split_off(length.min(place.len()));
        let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
        let query = pairs.map(|(key, value)| (key.to_owned(), decode(value))).collect();
        let is_json = request.header("content-type") == Some("application/json");
        let document = serde_json::from_slice(request.body()).ok().filter(|_| is_json);
        Self {
            request,
            place,
            path,
            query,
            document: document.unwrap_or_default(),
            is_broken: false,
        }
    }

    pub(super) fn path(&self) -> Vec<&str> {
        self.path.iter().map(String::as_str).collect()
    }

    pub(super) fn route(&self) -> String {
        format!("{} /{}", self.request.method, self.path.join("/"))
    }

    /// Whether it matches `route`, in which `*` stands for one segment.
    pub(super) fn is(&self, route: &str) -> bool {
        let (method, path) = route.split_once(" /").expect("a method and a path");
        let wanted: Vec<_> = path.split('/').filter(|segment| !segment.is_empty()).collect();
        method == self.request.method
            && wanted.len() == self.path.len()
            && wanted.iter().zip(&self.path).all(|(wanted, own)| *wanted == "*" || wanted == own)
    }

    pub(super) fn is_read(&self) -> bool {
        ["GET", "HEAD"].contains(&self.request.method.as_str())
    }

    pub(super) fn parameter(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// Whether the filter `name` is absent, or has this `value`.
    pub(super) fn admits(&self, name: &str, value: &str) -> bool {
        self.parameter(name).is_none_or(|wanted| wanted == value)
    }

    pub(super) fn text(&self, field: &str) -> Option<&str> {
        self.document[field].as_str()
    }

    /// The scheme and the host that it was sent to.
    pub(super) fn server(&self) -> String {
        format!("http://{}", self.request.header("host").unwrap_or_default())
    }

    /// The page of `items` that it asks for. One has `default_size` of them unless it asks for more.
    pub(super) fn page(&self, items: impl Iterator<Item = Value>, default_size: usize) -> Reply {
        let number = |name| self.parameter(name).and_then(|it| it.parse::<usize>().ok());
        let size = number("per_page").unwrap_or(default_size).clamp(1, LARGEST_PAGE);
        let page = number("page").unwrap_or(1).max(1);
        let mut rest = items.skip((page - 1) * size);
        let items = rest.by_ref().take(size).collect();
        let path = self.request.target.split('?').next().unwrap_or_default();
        let link = format!(
            "Link: <{}{path}?per_page={size}&page={}>; rel=\"next\"",
            self.server(),
            page + 1
        );
        Reply::WithHeaders(200, rest.next().map(|_| link).into_iter().collect(), items)
    }
}

fn decode(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        bytes.push(u8::from_str_radix(&piece[..2], 16).expect("two digits after a percent sign"));
        bytes.extend(piece[2..].bytes());
    }
    String::from_utf8(bytes).expect("an address in UTF-8")
}
