//! Commit messages as forges, bots and git write them.
