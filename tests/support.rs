//! What every test builds on: a monorepo of its own, and a `dispat` that sees nothing else.
//!
//! ```text
//! let repo = Monorepo::new().package("ui").commit("feat(ui): tabs").build();
//! assert_snapshot!(repo.dispat(["status"]), @"...");
//! ```

mod checkout;
mod dispat;
pub(crate) mod forge;
pub(crate) mod git_server;
pub(crate) mod gitea;
mod history;
pub(crate) mod minio;
mod monorepo;
mod outcome;
mod s3;
pub(crate) mod s3_proxy;
mod sandbox;
mod scripts;
pub(crate) mod server;
mod terminal;
mod wait;
pub(crate) mod web;

pub(crate) use checkout::{Checkout, Repo};
pub(crate) use dispat::{Dispat, Running};
use git_server::Request;
pub(crate) use monorepo::Monorepo;
pub(crate) use outcome::Outcome;
pub(crate) use s3::{S3, block_on};
pub(crate) use sandbox::Sandbox;
pub(crate) use scripts::{GATE, NOTE, UPLOAD, UPLOAD_VERSION, VERIFY, is_alive, only_in};
pub(crate) use terminal::on_terminal;
pub(crate) use wait::{wait_for, wait_until};
