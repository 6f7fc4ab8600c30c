//! Finding scenarios, scopes and cases by name.

use sim::{Bug, Case, Family, Scenario, Scope, Seed};

/// Where an execution comes from.
#[derive(Clone)]
pub(crate) enum CaseName {
    Seed(Seed),
    Scope(Scope),
    Mutant(Bug),
    Scenario(Scenario),
}

impl CaseName {
    pub(crate) fn case(&self) -> Case {
        match self {
            Self::Seed(seed) => seed.case(),
            Self::Scope(scope) => scope.case(),
            Self::Mutant(bug) => bug.case(),
            Self::Scenario(scenario) => scenario.case(),
        }
    }
}

pub(crate) fn case_name(text: &str) -> Result<CaseName, String> {
    match text.split_once(':').unwrap_or(("seed", text)) {
        (kind, number) if let (Some(family), Ok(number)) = (family(kind), number.parse()) => {
            Ok(CaseName::Seed(Seed { number, family }))
        }
        ("scope", name) => scope(name).map(CaseName::Scope),
        ("mutant", name) => find(Bug::ALL, |bug| bug.name(), name).map(CaseName::Mutant),
        ("scenario", name) => scenario(name).map(CaseName::Scenario),
        _ => {
            Err("expected seed:N, pool:N, lock:N, scope:NAME, mutant:NAME or scenario:NAME".into())
        }
    }
}

fn family(kind: &str) -> Option<Family> {
    [("lock", Family::Lock), ("seed", Family::State), ("pool", Family::Workers)]
        .into_iter()
        .find_map(|(name, family)| (name == kind).then_some(family))
}

pub(crate) fn scenario(name: &str) -> Result<Scenario, String> {
    find(&Scenario::all(), |scenario| scenario.name, name)
}

pub(crate) fn scope(name: &str) -> Result<Scope, String> {
    find(Scope::ALL, |scope| scope.name, name)
}

fn find<T: Copy>(all: &[T], name_of: fn(&T) -> &'static str, name: &str) -> Result<T, String> {
    let found = all.iter().find(|item| name_of(item) == name).copied();
    found.ok_or_else(|| {
        format!("expected one of {}", all.iter().map(name_of).collect::<Vec<_>>().join(", "))
    })
}
