//! Whether a published version gets a release on its forge, and what that says.

use std::path::Path;

use super::api::ForgeApi;
use super::assets::{self, Digests};
use super::completion::{Completion, EarlierFiles, Files, complete};
use super::draft::Draft;
use super::forges::with_api;
use super::target::Target;
use crate::base::{ObjectId, Variables, Version};
use crate::model::workspace::{Package, Workspace};
use crate::planning::notes;
use crate::planning::plan::{Planned, ProviderUpdate};
use crate::planning::variables::release_variables;
use crate::ports::Http;
use crate::protocols::ledger::OwedRelease;
use crate::runtime::context::Context;
use crate::runtime::event::{Event, ForgeEvent, Place};

/// Why a release may not be published yet.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hold {
    /// The remote lacks its tag, which the forge would put on another commit than dispat does.
    UnpushedTag,
    /// Packages that share its tag are not published.
    PartialTag,
}

/// The release of one published version, under its package's `forge` settings.
#[derive(Clone, Copy)]
pub(crate) struct ForgeRelease<'a> {
    pub(crate) context: Context<'a, dyn Http>,
    pub(crate) place: Place<'a>,
    pub(crate) workspace: &'a Workspace,
    pub(crate) planned: &'a Planned,
    /// The provider updates that came true.
    pub(crate) updates: &'a [ProviderUpdate],
    /// Whether a script has asked for the release, by exporting `DISPAT_EXPORT_GITHUB`.
    pub(crate) is_asked_for: bool,
    pub(crate) files: Files<'a>,
    /// The variables of what its scripts exported, for `$NAME` in the configured lines.
    pub(crate) outputs: &'a Variables,
    /// The commit that the notes name. Without one they have no `Release` block.
    pub(crate) commit: Option<ObjectId>,
    /// Where the forge puts the tag if it has none yet.
    pub(crate) commitish: &'a str,
    /// Whether a higher stable version has been released.
    pub(crate) is_backport: bool,
    pub(crate) hold: Option<Hold>,
    /// Notes that a person has approved, in place of the generated sections.
    pub(crate) reviewed_notes: Option<&'a notes::ReviewedNotes>,
}

impl ForgeRelease<'_> {
    /// Makes whatever is missing of the release, if one is due.
    ///
    /// Settings that name no [`Target`] make none due. An interrupt only ends a wait for a rate limit.
    pub(crate) async fn record(&self) -> Completion {
        let Some(target) = self.target() else { return Completion::Done };
        let tag = self.workspace[self.planned.id].tags.render(&self.planned.next);
        let report = |event: ForgeEvent<'_>| self.context.emit(self.place, Event::Forge(event));
        if !self.is_on_its_channel() {
            report(ForgeEvent::Filtered(&tag, &self.planned.channel));
        } else if !self.is_wanted() {
            report(ForgeEvent::NotAsked(&tag));
        } else {
            let make = async |api: &dyn ForgeApi| complete(api, &self.draft(), self.files).await;
            return with_api(self.context, self.place, &target, make).await;
        }
        Completion::Done
    }

    /// All that a later run needs to make the release, if one is due.
    pub(crate) async fn as_owed(&self, digests: &Digests) -> Option<OwedRelease> {
        self.target().filter(|_| self.is_on_its_channel() && self.is_wanted())?;
        let root = &self.workspace[self.workspace[self.planned.id].repository].root;
        let (mut assets, mut files) = (Vec::new(), Vec::new());
        for asset in assets::find(self.context.shell, self.files.paths, |_, _| {}).await {
            assets.push(asset.name.to_owned());
            files.extend(digests.fingerprint(self.context, root, &asset).await);
        }
        for name in self.files.earlier_names() {
            assets.push(name.to_owned());
            files.extend(self.files.fingerprint_of(name).cloned());
        }
        let Draft { package, version, tag, name, text, commitish, is_backport, .. } = self.draft();
        let version = version.to_string();
        Some(OwedRelease {
            package,
            version,
            tag,
            commit: commitish,
            name,
            text,
            is_backport,
            assets,
            files,
            awaits_tag: self.hold == Some(Hold::UnpushedTag),
        })
    }

    fn target(&self) -> Option<Target> {
        Target::of_package(&self.workspace[self.planned.id], self.context.environment)
    }

    fn is_on_its_channel(&self) -> bool {
        self.workspace[self.planned.id].forge.format.channels.admits(&self.planned.channel)
    }

    fn is_wanted(&self) -> bool {
        self.is_asked_for || self.workspace[self.planned.id].forge.all_packages
    }

    fn draft(&self) -> Draft<'_> {
        let Self { context, workspace, planned, updates, commit, reviewed_notes, .. } = *self;
        let variables = release_variables(workspace, planned);
        let lookup = |name: &str| {
            let own = variables.get(name).or_else(|| self.outputs.get(name));
            let value = own.map(String::as_str).or_else(|| context.environment.get(name))?;
            Some(context.mask.in_template(name, value))
        };
        let (name, text) =
            notes::forge_text(workspace, planned, updates, commit, reviewed_notes, &lookup);
        let package = &workspace[planned.id];
        Draft {
            package: package.name.clone(),
            version: planned.next.clone(),
            tag: package.tags.render(&planned.next),
            name: context.mask.apply_to_record(&name).into_owned(),
            text: context.mask.apply_to_record(&text).into_owned(),
            commitish: self.commitish.into(),
            is_backport: self.is_backport,
            is_held: self.hold.is_some(),
            packages: &workspace.packages,
        }
    }
}

/// Makes the release of `version` that an earlier run has left `owed` in the repository at `root`.
pub(crate) async fn complete_owed(
    context: Context<'_, dyn Http>,
    place: Place<'_>,
    (root, packages): (&Path, &[Package]),
    target: &Target,
    version: Version,
    owed: OwedRelease,
) -> Completion {
    let OwedRelease { package, tag, commit, name, text, is_backport, assets, files, .. } = owed;
    let draft = Draft {
        package,
        version,
        tag,
        name,
        text,
        commitish: commit,
        is_backport,
        is_held: false,
        packages,
    };
    let earlier = Some(EarlierFiles { names: &assets, fingerprints: &files, root });
    context.emit(place, Event::Forge(ForgeEvent::Owed(&draft.tag)));
    let files = Files { paths: "", earlier };
    with_api(context, place, target, async |api| complete(api, &draft, files).await).await
}
