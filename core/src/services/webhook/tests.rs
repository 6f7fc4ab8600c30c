mod delivery;

use std::time::Duration;

use super::endpoint::Endpoint;
use super::*;
use crate::base::{Environment, Mask};
use crate::model::workspace::Webhook;
use crate::model::workspace::webhook::unknown_field;
use crate::ports::{BodyPart, HttpRequest, Timestamp};

fn hook() -> Webhook {
    Webhook {
        name: "chat".into(),
        url: "https://hooks.example/hush".into(),
        method: "POST",
        events: Vec::new(),
        headers: Vec::new(),
        secret_env: None,
        condition: None,
        format: None,
        timeout: Duration::from_secs(10),
    }
}

fn environment() -> Environment {
    [("KEY", "key"), ("NPM_TOKEN", "with\"a quote"), ("DISPAT_CHANNEL", "stable")]
        .into_iter()
        .collect()
}

fn event(message: &str) -> WebhookEvent {
    let sender = Sender { node: None, mask: Mask::new(&environment()) };
    WebhookEvent::of_script("progress", Some(0), message, &environment())
        .stamped(&sender, Timestamp::UNIX_EPOCH)
}

fn request(hook: &Webhook, message: &str) -> HttpRequest {
    Endpoint::new(hook, &environment()).unwrap().request(&event(message), "id")
}

#[test]
fn a_payload_is_masked_and_leaves_out_what_does_not_apply() {
    let json = r#"{"event":"script.progress","timestamp":"1970-01-01T00:00:00Z","progress":0,"message":"a ***"}"#;
    assert_eq!(request(&hook(), "a with\"a quote").body, [BodyPart::Text(json.into())]);
}

#[test]
fn a_format_takes_fields_as_json_text_and_keeps_other_braces() {
    let format = r#"{"a":{"b":"{message}{tag}"},"c":{progress},"d":{}}"#;
    assert_eq!(unknown_field(format), None);
    let body = request(&Webhook { format: Some(format.into()), ..hook() }, "\"{event}\"\n").body;
    assert_eq!(body, [BodyPart::Text(r#"{"a":{"b":"\"{event}\"\n"},"c":0,"d":{}}"#.into())]);
}

#[test]
fn stated_headers_replace_the_defaults_and_never_the_signature() {
    let headers = [("user-agent", "bot/${KEY}"), ("x-dispat-signature", "forged")];
    let hook = Webhook {
        headers: headers.map(|(name, value)| (name.into(), value.into())).into(),
        secret_env: Some("KEY".into()),
        format: Some("{message}".into()),
        ..hook()
    };
    let request = request(&hook, "The quick brown fox jumps over the lazy dog");
    let lines: Vec<_> =
        request.headers.iter().map(|(name, value)| format!("{name}: {value}")).collect();
    let expected = [
        "Content-Type: application/json",
        "user-agent: bot/key",
        "X-Dispat-Event: script.progress",
        "X-Dispat-Delivery: id",
        "X-Dispat-Signature: sha256=f7bc83f430538424b13298e6aa6fb143ef4d59a14946175997479dbc2d1a3cd8",
    ];
    assert_eq!(lines, expected);
}

#[test]
fn an_endpoint_takes_what_it_subscribes_to_while_its_condition_holds() {
    let takes = |events: &[&str]| {
        let hook = Webhook { events: events.iter().map(|&it| it.into()).collect(), ..hook() };
        Endpoint::new(&hook, &environment()).unwrap().subscribes_to(&event(""))
    };
    assert!(takes(&[]) && takes(&["*"]) && takes(&["stage.*", "script.*"]));
    assert!(!takes(&["release.*", "script.prog"]));
    let off = Webhook { condition: "!KEY".parse().ok(), ..hook() };
    assert!(Endpoint::new(&off, &environment()).is_none());
    assert!(!format!("{off:?}").contains("hush"));
}
