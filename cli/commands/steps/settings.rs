//! The flags of a step, which override the configuration of every package.

use std::sync::Arc;

use dispat_core::model::workspace::{Changelog, CommitSettings, Forge, LineRule};

use crate::arguments::steps::{ChangelogArgs, CommitArgs, GithubArgs, StepCommand};
use crate::session::Session;

pub(super) fn apply(Session { process, workspace }: &mut Session, command: &StepCommand) {
    match command {
        StepCommand::Changelog(args) => {
            for package in &mut workspace.packages {
                changelog(Arc::make_mut(&mut package.changelog), args);
            }
        }
        StepCommand::Commit(args) => {
            for repository in &mut workspace.repositories {
                commit(&mut repository.commit, args);
            }
        }
        StepCommand::Github(args) => {
            process.hide(args.token_env.as_slice());
            for package in &mut workspace.packages {
                forge(Arc::make_mut(&mut package.forge), args);
            }
        }
    }
}

fn changelog(settings: &mut Changelog, args: &ChangelogArgs) {
    let title = |line| vec![LineRule { lines: vec![line], ..LineRule::default() }];
    set(&mut settings.file, args.file.clone());
    set(&mut settings.file_title, args.file_title.clone().map(title));
    set(&mut settings.format.date_format, args.date_format.clone());
    set(&mut settings.format.release_name, args.release_name.clone());
}

fn commit(settings: &mut CommitSettings, args: &CommitArgs) {
    set(&mut settings.message_format, args.message_format.clone());
    set(&mut settings.include, Some(args.include.clone()).filter(|paths| !paths.is_empty()));
    set(&mut settings.name, args.name.clone().map(Some));
    set(&mut settings.email, args.email.clone().map(Some));
    set(&mut settings.remote, args.remote.clone());
}

fn forge(settings: &mut Forge, args: &GithubArgs) {
    set(&mut settings.owner, args.owner.clone().map(Some));
    set(&mut settings.repo, args.repo.clone().map(Some));
    match &args.api_url {
        Some(url) if settings.kind.is_none() || settings.is_by_github_key => {
            settings.set_github_url(url);
        }
        url => set(&mut settings.api_url, url.clone().map(Some)),
    }
    settings.bind_token(args.token_env.as_deref());
    set(&mut settings.format.release_name, args.release_name.clone());
}

fn set<T>(setting: &mut T, flag: Option<T>) {
    if let Some(value) = flag {
        *setting = value;
    }
}
