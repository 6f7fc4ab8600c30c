//! Untidy tags, versions below 1.0.0, and branches.
