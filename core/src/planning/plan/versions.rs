//! Turns a package's bump, channel and pin into its next version.
//!
//! The bump raises the last *stable* version, whatever prereleases came since. So the versions of a
//! train all aim at one goal, a bigger bump moves the goal, and graduating releases the whole train.
//! Without a stable tag there is nothing to reckon from, and the train's own `X.Y.Z` is the goal.

pub(super) mod refusals;

use semver::Prerelease;

use super::entry::{Entry, Pin};
use super::findings::Findings;
use crate::base::code::Code;
use crate::base::version::{Bump, Channel, Version, core_of, counter_of};
use crate::model::workspace::BelowOne;

/// No valid version follows. A fatal diagnostic says why.
#[derive(Debug)]
pub(super) struct NoVersion;

/// Applies `belowOne`, if `current`, the version of the package or of its group, is below 1.0.0.
pub(super) fn lower_bumps(entry: &mut Entry, current: &Version) {
    if current.major > 0 {
        entry.below_one = BelowOne::default();
    }
    let of_features = if entry.has_feature { entry.lowered(Bump::Minor) } else { Bump::None };
    entry.bump = entry.lowered(entry.bump).max(of_features);
    entry.fresh_bump = entry.lowered(entry.fresh_bump);
}

pub(super) fn choose(entry: &mut Entry, findings: &mut Findings) -> Result<(), NoVersion> {
    if !entry.is_versioned {
        if let Some(Pin { version, commit, .. }) = &entry.pin {
            let message = format!(
                "`Release-As: {version}` is ignored, as the package has `versioning: none`, or is private and has no release tag; give it another versioning, or an entry in `initials`, to release it"
            );
            findings.add(Code::W238, message).about(&entry.name).at(*commit);
        }
        return Ok(());
    }
    let goal = goal(entry);
    if let Some(pin) = &entry.pin {
        let pin = Pin { version: on_branch(entry, &pin.version, findings)?, ..pin.clone() };
        let Some((code, rejection)) = rejection(entry, &pin, &goal) else {
            entry.move_to(pin.version);
            entry.pinned_at = Some(pin.at);
            return Ok(());
        };
        let message = format!("`Release-As: {}` cannot be followed: {rejection}", pin.version);
        findings.add(code, message).about(&entry.name).at(pin.commit);
        entry.rejected_pin = Some(pin);
    }
    if !entry.is_changed() {
        return Ok(());
    }
    let goal =
        entry.first.iter().filter(|first| first.pre.is_empty()).cloned().fold(goal, Ord::max);
    entry.next = match &entry.channel {
        Channel::Stable => stable(entry, goal, findings)?,
        Channel::Prerelease(_) => prerelease(entry, goal, findings)?,
    };
    // A manifest that has been given the first prerelease leads to the same plan again.
    if let Some(first) = entry.first.as_ref().filter(|first| Channel::of(first) == entry.channel) {
        entry.next = first.max(&entry.next).clone();
    }
    if let Some(baseline) = entry.baseline.as_ref().filter(|baseline| entry.next <= **baseline) {
        let message = format!(
            "the next version, {}, is not above the released {baseline}; commit a bigger bump, or pin a higher version with `Release-As`",
            entry.next
        );
        findings.add(Code::E195, message).about(&entry.name);
        return Err(NoVersion);
    }
    Ok(())
}

/// The stable version that the package's changes add up to.
fn goal(entry: &Entry) -> Version {
    let train = entry.baseline.as_ref().filter(|baseline| !baseline.pre.is_empty()).map(core_of);
    match train {
        Some(train) if !entry.has_stable_tag && train > entry.base => {
            train.max(entry.fresh_bump.raise(&entry.base))
        }
        // A branch graduates unasked, so it must be able to whatever has raised the train.
        // Nor can a correction lower numbers that a prerelease has used.
        Some(train) if entry.branch.is_some() || entry.has_carried_correction => {
            train.max(entry.bump.raise(&entry.base))
        }
        _ => entry.bump.raise(&entry.base),
    }
}

/// The version with the numbers of `version` on the channel of the package's branch, if it has one.
pub(super) fn on_branch(
    entry: &Entry,
    version: &Version,
    findings: &mut Findings,
) -> Result<Version, NoVersion> {
    match entry.branch.as_ref().map(|branch| &branch.channel) {
        Some(Channel::Stable) => Ok(core_of(version)),
        Some(channel) if *channel != Channel::of(version) => {
            numbered(entry, channel, core_of(version), findings)
        }
        _ => Ok(version.clone()),
    }
}

fn rejection(entry: &Entry, pin: &Pin, goal: &Version) -> Option<(Code, String)> {
    let (previous, bump) = (entry.previous(), entry.bump);
    let stated_major = entry.stated.as_ref().map_or(0, |stated| stated.version().major);
    let highest_major = goal.major.saturating_add(1).max(stated_major);
    // Under `belowOne`, going to 1.0.0 is a decision that no commit forces.
    let may_stay_below_one = entry.below_one != BelowOne::default() && goal.major > 0;
    let lowest = if may_stay_below_one { &Bump::Minor.raise(&entry.base) } else { goal };
    Some(if pin.is_shared {
        (Code::E154, "its unit covers several packages; pin each in a unit of its own".into())
    } else if pin.version <= *previous {
        (Code::E153, format!("the package is already at {previous}; pin a higher version"))
    } else if bump != Bump::None && core_of(&pin.version) < *lowest {
        (Code::E156, format!("the commits call for a {bump} bump; pin {lowest} or higher"))
    } else if pin.version.major > highest_major {
        (Code::E157, format!("it skips a major version; pin {highest_major}.x at most"))
    } else {
        return None;
    })
}

fn stable(entry: &Entry, goal: Version, findings: &mut Findings) -> Result<Version, NoVersion> {
    let baseline = entry.previous();
    if entry.graduates() && goal < core_of(baseline) {
        let message = format!(
            "leaving the channel would go back from {baseline} to {goal}; pin the stable version with `Release-As: {}`",
            core_of(baseline)
        );
        findings.add(Code::E185, message).about(&entry.name);
        return Err(NoVersion);
    }
    Ok(goal)
}

fn prerelease(entry: &Entry, goal: Version, findings: &mut Findings) -> Result<Version, NoVersion> {
    let next = numbered(entry, &entry.channel, goal, findings)?;
    let is_base_stated = entry.stated.as_ref().is_some_and(|it| *it.version() == entry.base);
    let is_stuck = entry.baseline.as_ref().is_some_and(|baseline| next <= *baseline)
        || entry.base_is_initial && is_base_stated && next < entry.base;
    let patch = Bump::Patch.raise(&entry.base);
    if entry.bump != Bump::None || !is_stuck || patch < core_of(&next) {
        return Ok(next);
    }
    let patched = numbered(entry, &entry.channel, patch, findings)?;
    let message =
        format!("{next} would sort below {}, so a patch is added: {patched}", entry.previous());
    findings.add(Code::W204, message).about(&entry.name);
    Ok(patched)
}

/// `core-channel.N`, where `N` counts on from a baseline with the same core and channel.
fn numbered(
    entry: &Entry,
    channel: &Channel,
    core: Version,
    findings: &mut Findings,
) -> Result<Version, NoVersion> {
    let continues =
        |baseline: &&Version| core_of(baseline) == core && *channel == entry.old_channel;
    // A package that has only had versions such as `0.3.0-alpha` never had a counter to lose.
    let is_counted = |baseline: &&Version| entry.has_stable_tag || counter_of(baseline).is_some();
    let last = entry.baseline.as_ref().filter(continues).filter(is_counted);
    let counter = last.map_or(Some(0), next_counter);
    let pre = counter.and_then(|counter| Prerelease::new(&format!("{channel}.{counter}")).ok());
    let Some(pre) = pre else {
        let message = format!(
            "{} has no counter to continue; pin the next version with `Release-As`, in the form {core}-{channel}.<number>",
            entry.previous()
        );
        findings.add(Code::E182, message).about(&entry.name);
        return Err(NoVersion);
    };
    Ok(Version { pre, ..core })
}

fn next_counter(version: &Version) -> Option<u64> {
    counter_of(version)?.parse::<u64>().ok()?.checked_add(1)
}
