//! What `dispat init` writes.

use crate::formats::markup::Format;

/// A first configuration in `format`: one space in `packages`, with scripts that only echo.
pub fn starter(format: Format) -> &'static str {
    match format {
        Format::Json => JSON,
        Format::Yaml => YAML,
        Format::Toml => TOML,
    }
}

const JSON: &str = r#"{
  "scripts": {
    "build": "echo build $DISPAT_PACKAGE@$DISPAT_NEW_VERSION",
    "publish": "echo publish $DISPAT_PACKAGE@$DISPAT_NEW_VERSION"
  },
  "spaces": {
    "packages": {
      "path": "packages",
      "flow": {
        "build": "build",
        "publish": "publish"
      }
    }
  }
}
"#;

const YAML: &str =
    "# Each folder in packages/ is a package. `dispat status` shows what a release would do.
scripts:
  build: echo build $DISPAT_PACKAGE@$DISPAT_NEW_VERSION
  publish: echo publish $DISPAT_PACKAGE@$DISPAT_NEW_VERSION
spaces:
  packages:
    path: packages
    flow:
      build: build
      publish: publish
";

const TOML: &str = r#"# Each folder in packages/ is a package. `dispat status` shows what a release would do.
[scripts]
build = "echo build $DISPAT_PACKAGE@$DISPAT_NEW_VERSION"
publish = "echo publish $DISPAT_PACKAGE@$DISPAT_NEW_VERSION"

[spaces.packages]
path = "packages"

[spaces.packages.flow]
build = "build"
publish = "publish"
"#;
