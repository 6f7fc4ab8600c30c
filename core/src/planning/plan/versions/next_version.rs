//! Turns a package's bump, channel and pin into its next version.
//!
//! The bump raises the last *stable* version, whatever prereleases came since. So the versions of a
//! train all aim at one goal, a bigger bump moves the goal, and graduating releases the whole train.
//! The goal is never below the train's own `X.Y.Z`, which a pin, a group or a hand-made tag may have
//! raised, unless the train's tag looks like a mistake.

use semver::Prerelease;

use crate::base::{Bump, Channel, Code, Version, core_of, counter_of};
use crate::model::workspace::BelowOne;
use crate::planning::plan::{Diagnostics, PackageDraft, Pin};

/// No valid version follows. A fatal diagnostic says why.
#[derive(Debug)]
pub(crate) struct NoVersion;

/// Applies `belowOne`, if `current`, the version of the package or of its group, is below 1.0.0.
pub(crate) fn lower_bumps(draft: &mut PackageDraft, current: &Version) {
    if current.major > 0 {
        draft.below_one = BelowOne::default();
    }
    let of_features = if draft.has_feature { draft.lowered(Bump::Minor) } else { Bump::None };
    draft.bump = draft.lowered(draft.bump).max(of_features);
    draft.fresh_bump = draft.lowered(draft.fresh_bump);
}

pub(crate) fn choose(
    draft: &mut PackageDraft,
    diagnostics: &mut Diagnostics,
) -> Result<(), NoVersion> {
    if !draft.is_versioned {
        if let Some(Pin { version, commit, .. }) = &draft.pin {
            let message = format!(
                "`Release-As: {version}` is ignored, as the package has `versioning: none`, or is private and has no release tag; give it another versioning, or an entry in `initials`, to release it"
            );
            diagnostics.add(Code::W238, message).about(&draft.name).at(*commit);
        }
        return Ok(());
    }
    let goal = goal(draft);
    if let Some(pin) = &draft.pin {
        let pin = Pin { version: on_branch(draft, &pin.version, diagnostics)?, ..pin.clone() };
        let Some((code, rejection)) = rejection(draft, &pin, &goal) else {
            draft.move_to(pin.version);
            draft.pinned_at = Some(pin.at);
            return Ok(());
        };
        let message = format!("`Release-As: {}` cannot be followed: {rejection}", pin.version);
        diagnostics.add(code, message).about(&draft.name).at(pin.commit);
        draft.rejected_pin = Some(pin);
    }
    if !draft.is_changed() {
        return Ok(());
    }
    let goal =
        draft.first.iter().filter(|first| first.pre.is_empty()).cloned().fold(goal, Ord::max);
    if draft.graduates() && goal < core_of(draft.previous()) {
        let baseline = draft.previous();
        let message = format!(
            "leaving the channel would go back from {baseline} to {goal}; pin the stable version with `Release-As: {}`{}",
            core_of(baseline),
            explain_doubt(draft)
        );
        diagnostics.add(Code::E185, message).about(&draft.name);
        return Err(NoVersion);
    }
    draft.next = match &draft.channel {
        Channel::Stable => goal,
        Channel::Prerelease(_) => prerelease(draft, goal, diagnostics)?,
    };
    // A manifest that has been given the first prerelease leads to the same plan again.
    if let Some(first) = draft.first.as_ref().filter(|first| Channel::of(first) == draft.channel) {
        draft.next = first.max(&draft.next).clone();
    }
    if let Some(baseline) = draft.baseline.as_ref().filter(|baseline| draft.next <= **baseline) {
        let message = format!(
            "the next version, {}, is not above the released {baseline}; commit a bigger bump, or pin a higher version with `Release-As`{}",
            draft.next,
            explain_doubt(draft)
        );
        diagnostics.add(Code::E195, message).about(&draft.name);
        return Err(NoVersion);
    }
    Ok(())
}

/// The stable version that the package's changes add up to, or that its train already aims at.
fn goal(draft: &PackageDraft) -> Version {
    let called_for = draft.bump.raise(&draft.base);
    let Some(train) = draft.train() else { return called_for };
    // Without a stable tag, the old commits have nothing to be reckoned from.
    if !draft.has_stable_tag && train > draft.base {
        return train.max(draft.fresh_bump.raise(&draft.base));
    }
    if doubt_about_train(draft).is_some() {
        return called_for;
    }
    // A pin that has kept a breaking change below 1.0.0 holds until there is another such change.
    let is_kept_low = draft.is_train_pinned
        && draft.fresh_bump < Bump::Major
        && train >= lowest_pin(draft, &called_for);
    if is_kept_low { train } else { train.max(called_for) }
}

/// Why a pin has to confirm the numbers of the package's train before more is published with them.
fn doubt_about_train(draft: &PackageDraft) -> Option<&'static str> {
    let train = draft.train()?;
    let called_for = draft.bump.raise(&draft.base);
    // A branch graduates unasked, so it must be able to whatever has raised the train.
    let is_settled = train <= called_for || draft.is_train_pinned || draft.branch.is_some();
    // An epoch refuses the package anyway, and must not stop the others.
    if is_settled || !draft.has_stable_tag || draft.epoch_tag.is_some() {
        None
    } else if draft.is_train_left_behind {
        Some("a lower stable version was released after it")
    } else if train.major > highest_major(draft, &called_for) {
        Some("it skips a major version")
    } else {
        None
    }
}

/// The sentence that an error ends with if the train is in doubt.
fn explain_doubt(draft: &PackageDraft) -> String {
    let explain = |doubt| {
        format!(". The numbers of {} are not kept without a pin, as {doubt}", draft.previous())
    };
    doubt_about_train(draft).map(explain).unwrap_or_default()
}

/// The lowest `X.Y.Z` that a pin may name in the place of `goal`.
fn lowest_pin(draft: &PackageDraft, goal: &Version) -> Version {
    // Under `belowOne`, going to 1.0.0 is a decision that no commit forces.
    let may_stay_below_one = draft.below_one != BelowOne::default() && goal.major > 0;
    if may_stay_below_one { Bump::Minor.raise(&draft.base) } else { goal.clone() }
}

/// The highest major version that is not taken for a typing error.
fn highest_major(draft: &PackageDraft, goal: &Version) -> u64 {
    let stated_major = draft.stated.as_ref().map_or(0, |stated| stated.version().major);
    goal.major.saturating_add(1).max(stated_major)
}

/// The version with the numbers of `version` on the channel of the package's branch, if it has one.
pub(crate) fn on_branch(
    draft: &PackageDraft,
    version: &Version,
    diagnostics: &mut Diagnostics,
) -> Result<Version, NoVersion> {
    match draft.branch.as_ref().map(|branch| &branch.channel) {
        Some(Channel::Stable) => Ok(core_of(version)),
        Some(channel) if *channel != Channel::of(version) => {
            numbered(draft, channel, core_of(version), diagnostics)
        }
        _ => Ok(version.clone()),
    }
}

fn rejection(draft: &PackageDraft, pin: &Pin, goal: &Version) -> Option<(Code, String)> {
    let (previous, bump) = (draft.previous(), draft.bump);
    let highest_major = highest_major(draft, goal).max(previous.major);
    let lowest = lowest_pin(draft, goal);
    Some(if pin.is_shared {
        (Code::E154, "its unit covers several packages; pin each in a unit of its own".into())
    } else if pin.version <= *previous {
        (Code::E153, format!("the package is already at {previous}; pin a higher version"))
    } else if bump != Bump::None && core_of(&pin.version) < lowest {
        (Code::E156, format!("the commits call for a {bump} bump; pin {lowest} or higher"))
    } else if pin.version.major > highest_major {
        (Code::E157, format!("it skips a major version; pin {highest_major}.x at most"))
    } else {
        return None;
    })
}

fn prerelease(
    draft: &PackageDraft,
    goal: Version,
    diagnostics: &mut Diagnostics,
) -> Result<Version, NoVersion> {
    let next = numbered(draft, &draft.channel, goal, diagnostics)?;
    let is_base_stated = draft.stated.as_ref().is_some_and(|it| *it.version() == draft.base);
    let is_stuck = draft.baseline.as_ref().is_some_and(|baseline| next <= *baseline)
        || draft.base_is_initial && is_base_stated && next < draft.base;
    let patch = Bump::Patch.raise(&draft.base);
    if draft.bump != Bump::None || !is_stuck || patch <= core_of(&next) {
        return Ok(next);
    }
    let patched = numbered(draft, &draft.channel, patch, diagnostics)?;
    let message =
        format!("{next} would sort below {}, so a patch is added: {patched}", draft.previous());
    diagnostics.add(Code::W204, message).about(&draft.name);
    Ok(patched)
}

/// `core-channel.N`, where `N` counts on from a baseline with the same core and channel.
fn numbered(
    draft: &PackageDraft,
    channel: &Channel,
    core: Version,
    diagnostics: &mut Diagnostics,
) -> Result<Version, NoVersion> {
    let continues =
        |baseline: &&Version| core_of(baseline) == core && *channel == draft.old_channel;
    // A package that has only had versions such as `0.3.0-alpha` never had a counter to lose.
    let is_counted = |baseline: &&Version| draft.has_stable_tag || counter_of(baseline).is_some();
    let last = draft.baseline.as_ref().filter(continues).filter(is_counted);
    let counter = last.map_or(Some(0), next_counter);
    let pre = counter.and_then(|counter| Prerelease::new(&format!("{channel}.{counter}")).ok());
    let Some(pre) = pre else {
        let message = format!(
            "{} has no counter to continue; pin the next version with `Release-As`, in the form {core}-{channel}.<number>",
            draft.previous()
        );
        diagnostics.add(Code::E182, message).about(&draft.name);
        return Err(NoVersion);
    };
    Ok(Version { pre, ..core })
}

fn next_counter(version: &Version) -> Option<u64> {
    counter_of(version)?.parse::<u64>().ok()?.checked_add(1)
}
