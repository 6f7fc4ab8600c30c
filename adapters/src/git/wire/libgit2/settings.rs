//! What git's configuration and the environment say about reaching one HTTP(S) remote.

use std::path::PathBuf;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use dispat_core::base::Environment;
use dispat_core::ports::RemoteError;
use gix::config::File as Config;
use gix::url::{Scheme, Url};
use ureq::http::header::{AUTHORIZATION, HeaderName, HeaderValue};
use ureq::{Proxy, ProxyProtocol};

use super::needs_git;
use crate::git::objects::unusable;
use crate::git::remote::Remote;

/// It has no `Debug`, because headers and proxies hold credentials.
#[derive(Clone)]
pub(super) struct Settings {
    /// Without credentials, or a slash at its end.
    pub(super) url: String,
    pub(super) headers: Vec<(HeaderName, HeaderValue)>,
    pub(super) proxy: Option<Proxy>,
    /// The file of the certificate authorities to trust, in place of the system's.
    pub(super) authorities: Option<PathBuf>,
    pub(super) verifies: bool,
    /// How long a transfer may stand still.
    pub(super) silence: Option<Duration>,
}

impl Settings {
    pub(super) fn new(
        config: &Config,
        environment: &Environment,
        remote: &Remote,
    ) -> Result<Self, RemoteError> {
        // The parser's error would quote the password.
        let url = gix::url::parse(remote.url())
            .map_err(|_| unusable(format_args!("{remote} is not a valid URL; correct it")))?;
        let last = |key| values(config, &url, key).pop();
        let setting =
            |variable, key| environment.non_empty(variable).map(String::from).or_else(|| last(key));
        let own_key = remote.name.as_ref().map(|name| format!("remote.{name}.proxy"));
        let own_proxy = own_key.and_then(|key| config.string(&key));
        let own_proxy = own_proxy.map(|proxy| proxy.to_string()).or_else(|| last("proxy"));
        let is_off = |value: String| {
            ["false", "no", "off", "0"].iter().any(|off| value.eq_ignore_ascii_case(off))
        };
        let seconds = setting("GIT_HTTP_LOW_SPEED_TIME", "lowSpeedTime");
        let seconds = seconds.and_then(|text| text.parse::<u32>().ok()).filter(|&count| count > 0);
        Ok(Self {
            url: remote.to_string().trim_end_matches('/').to_owned(),
            headers: headers(&values(config, &url, "extraHeader"), &url)?,
            proxy: proxy(own_proxy.as_deref(), environment, &url)?,
            authorities: setting("GIT_SSL_CAINFO", "sslCAInfo").map(|file| {
                match (file.strip_prefix("~/"), environment.non_empty("HOME")) {
                    (Some(rest), Some(home)) => PathBuf::from(home).join(rest),
                    _ => remote.root.join(file),
                }
            }),
            verifies: environment.get("GIT_SSL_NO_VERIFY").is_none()
                && !last("sslVerify").is_some_and(is_off),
            silence: seconds.map(|count| Duration::from_secs(count.into())),
        })
    }
}

/// The `Authorization` headers that the configuration and the URL give `remote`, unless they are malformed.
pub(in crate::git) fn authorizations(config: &Config, remote: &Remote) -> Option<Vec<String>> {
    let url = gix::url::parse(remote.url()).ok()?;
    let all = headers(&values(config, &url, "extraHeader"), &url).ok()?;
    let logins = all.iter().filter(|(name, _)| name == AUTHORIZATION);
    logins.map(|(_, value)| value.to_str().ok().map(String::from)).collect()
}

/// The values of `http.<key>` and `http.<pattern>.<key>` that git applies to `url`, in order. It
/// passes over one whose pattern is less specific than that of an earlier one.
fn values(config: &Config, url: &Url, key: &str) -> Vec<String> {
    let (mut values, mut best) = (Vec::new(), Specificity::default());
    for section in config.sections_by_name("http").into_iter().flatten() {
        let specificity = match section.header().subsection_name() {
            Some(pattern) => matching(&pattern.to_string(), url),
            None => Some(Specificity::default()),
        };
        let own = section.values(key);
        if let Some(specificity) = specificity.filter(|found| *found >= best && !own.is_empty()) {
            best = specificity;
            values.extend(own.iter().map(ToString::to_string));
        }
    }
    values
}

/// How much of a URL a pattern spells out. The first field counts most.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Specificity {
    host: usize,
    path: usize,
    user: bool,
}

fn matching(pattern: &str, url: &Url) -> Option<Specificity> {
    let pattern = gix::url::parse(pattern).ok()?;
    let port = |url: &Url| url.port.unwrap_or(if url.scheme == Scheme::Https { 443 } else { 80 });
    let (wanted, host) = (pattern.host()?, url.host()?);
    let has_host = wanted.split('.').count() == host.split('.').count()
        && (wanted.split('.').zip(host.split('.')))
            .all(|(wanted, label)| wanted == "*" || wanted.eq_ignore_ascii_case(label));
    let prefix = pattern.path.strip_suffix(b"/").unwrap_or(&pattern.path);
    let rest = url.path.strip_prefix(prefix)?;
    let is_match = has_host
        && (&pattern.scheme, port(&pattern)) == (&url.scheme, port(url))
        && (rest.is_empty() || rest.starts_with(b"/"))
        && pattern.user().is_none_or(|user| Some(user) == url.user());
    let user = pattern.user().is_some();
    is_match.then_some(Specificity { host: wanted.len(), path: prefix.len(), user })
}

/// The extra headers since the last empty one, and the URL's credentials unless they have their own.
fn headers(lines: &[String], url: &Url) -> Result<Vec<(HeaderName, HeaderValue)>, RemoteError> {
    let parse = |line: &str| {
        let header = line.split_once(':').and_then(|(name, value)| {
            let mut value = HeaderValue::from_str(value.trim()).ok()?;
            value.set_sensitive(true);
            Some((name.parse::<HeaderName>().ok()?, value))
        });
        header.ok_or_else(|| unusable("an http.extraHeader is not `Name: value`; correct it"))
    };
    let lines = lines.rsplit(String::is_empty).next().unwrap_or_default();
    let mut headers = lines.iter().map(|line| parse(line)).collect::<Result<Vec<_>, _>>()?;
    if (url.user().is_some() || url.password().is_some())
        && headers.iter().all(|(name, _)| name != AUTHORIZATION)
    {
        let [user, password] = [url.user(), url.password()].map(Option::unwrap_or_default);
        let basic = BASE64_STANDARD.encode(format!("{user}:{password}"));
        headers.push(parse(&format!("Authorization: Basic {basic}"))?);
    }
    Ok(headers)
}

/// The proxy that curl would choose. One that is `configured` as empty turns proxies off.
fn proxy(
    configured: Option<&str>,
    environment: &Environment,
    url: &Url,
) -> Result<Option<Proxy>, RemoteError> {
    let first = |names: &[&str]| names.iter().find_map(|name| environment.non_empty(name));
    let ambient = match url.scheme {
        Scheme::Https => first(&["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"]),
        _ => first(&["http_proxy", "all_proxy", "ALL_PROXY"]),
    };
    let host = format!(".{}", url.host_unbracketed().unwrap_or_default().to_lowercase());
    let exceptions = first(&["no_proxy", "NO_PROXY"]).unwrap_or_default().to_lowercase();
    let is_exempt = exceptions
        .split([',', ' '])
        .filter(|name| !name.is_empty())
        .any(|name| name == "*" || host.ends_with(&format!(".{}", name.trim_start_matches('.'))));
    let Some(address) = configured.or(ambient).filter(|address| !address.is_empty() && !is_exempt)
    else {
        return Ok(None);
    };
    match Proxy::new(address) {
        Ok(proxy) if matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https) => {
            Ok(Some(proxy))
        }
        _ => Err(needs_git("can use only a proxy whose address is an HTTP(S) URL")),
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn settings(url: &str, config: &str, variables: &[(&str, &str)]) -> Result<Settings, String> {
        let config: Config = format!("[remote \"origin\"]\nurl = {url}\n{config}").parse().unwrap();
        let remote = Remote::from_config(Path::new("/"), &config, &"origin".into()).unwrap();
        let environment = variables.iter().copied().collect();
        Settings::new(&config, &environment, &remote).map_err(|error| error.to_string())
    }

    fn header_values(url: &str, config: &str) -> Vec<String> {
        let headers = settings(url, config, &[]).unwrap().headers;
        headers.iter().map(|(_, value)| value.to_str().unwrap().to_owned()).collect()
    }

    #[test]
    fn a_header_goes_only_where_its_pattern_says() {
        let applies = |pattern: &str| {
            let config = format!("[http \"{pattern}\"]\nextraheader = Authorization: x\n");
            header_values("https://ci@git.example.com/acme/app", &config) == ["x"]
        };
        for pattern in [
            "https://git.example.com",
            "https://GIT.example.com:443/",
            "https://*.example.com/acme/",
            "https://ci@git.example.com/acme/app",
        ] {
            assert!(applies(pattern), "{pattern}");
        }
        for pattern in [
            "http://git.example.com",
            "https://git.example.com:8443",
            "https://example.com",
            "https://*.com",
            "https://git.example.com/ac",
            "https://git.example.com/acme/app/more",
            "https://other@git.example.com",
            "git.example.com",
        ] {
            assert!(!applies(pattern), "{pattern}");
        }
    }

    #[test]
    fn headers_add_up_until_one_is_empty_and_a_vaguer_pattern_comes_too_late() {
        let config = "[http]\nextraHeader = A: 1\nextraHeader =\nextraHeader = A: 2\n\
                      [http \"https://host/a\"]\nextraHeader = A: 3\n\
                      [http \"https://host\"]\nextraHeader = A: 4\n";
        assert_eq!(header_values("https://host/a", config), ["2", "3"]);
    }

    #[test]
    fn credentials_move_from_the_url_to_a_header() {
        let url = "https://ci:p%40ss@host/a/";
        assert_eq!(header_values(url, ""), ["Basic Y2k6cEBzcw=="]);
        assert_eq!(settings(url, "", &[]).unwrap().url, "https://host/a");
    }

    #[test]
    fn a_malformed_setting_is_refused_without_being_quoted() {
        for config in ["[http]\nextraHeader = s3cret\n", "[http]\nproxy = socks5://a:s3cret@b\n"] {
            let message = settings("https://host/a", config, &[]).err().unwrap();
            assert!(!message.contains("s3cret"), "{message}");
        }
    }

    #[test]
    fn the_nearest_proxy_setting_wins() {
        let proxy = |config, exceptions| {
            let variables =
                [("HTTPS_PROXY", "ambient:1"), ("http_proxy", "plain:1"), ("no_proxy", exceptions)];
            let settings = settings("https://git.example.com/a", config, &variables).unwrap();
            settings.proxy.map(|proxy| proxy.host().to_owned())
        };
        assert_eq!(proxy("", "ample.com").as_deref(), Some("ambient"));
        assert_eq!(proxy("[http]\nproxy = http://all:1\n", "").as_deref(), Some("all"));
        assert_eq!(proxy("proxy = own:1\n[http]\nproxy = all:1\n", "").as_deref(), Some("own"));
        assert_eq!(proxy("[http]\nproxy =\n", ""), None);
        assert_eq!(proxy("", "other, example.com"), None);
    }
}
