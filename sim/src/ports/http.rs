//! A simulated machine reaches its git remote and nothing else. No scenario names a forge.

use std::path::Path;

use async_trait::async_trait;
use dispat_core::ports::{Http, HttpAnswer, HttpRequest, ShellError};

use super::Ports;

#[async_trait]
impl Http for Ports {
    async fn request(&self, _: &HttpRequest) -> Result<HttpAnswer, ShellError> {
        Err(ShellError::Http("the simulated world has no HTTP server".into()))
    }

    async fn file_size(&self, _: &Path) -> Result<u64, ShellError> {
        Err(ShellError::Http("the simulated machine has no files to upload".into()))
    }
}
