//! The project's packages for each tool, as scripts that run in that tool's folder.

use std::fs;
use std::path::Path;

use crate::real::output;
use crate::support::Checkout;
use crate::support::gitea::Gitea;

pub(super) struct Tool {
    pub(super) name: &'static str,
    /// Writes the manifests.
    pub(super) create: &'static str,
    /// Writes the code of `core` for `$level`.
    pub(super) core: &'static str,
    /// Writes the code of an `app` that needs `$level`.
    pub(super) app: &'static str,
    pub(super) lock: &'static str,
    /// A file of `core` that a dry run lists, if it lists any.
    pub(super) packed: &'static str,
    /// Builds a fresh clone, and changes no lock file.
    pub(super) build: &'static str,
    /// Installs the versions `$core` and `$app`, of which one may be empty, and runs them.
    pub(super) install: &'static str,
}

/// What the scripts share.
pub(super) const FUNCTIONS: &str = r#"
put() { mkdir -p "$(dirname "$1")"; cat >"$1"; }
node_packages() {
    for name in core app; do
        needs=; [ $name = core ] || needs="\"@acme/$tool-core\": \"$1\""
        put $tool-$name/package.json <<END
{"name": "@acme/$tool-$name", "version": "0.0.0", "main": "dist/index.js", "files": ["dist"],
 "scripts": {"build": "node index.js && mkdir -p dist && cp index.js dist/"}, "dependencies": {$needs}}
END
    done
    echo '{"name": "top", "private": true, "workspaces": ["*"]}' >package.json
}
pom() {
    plugins=
    for name in compiler deploy install jar resources surefire; do
        version=$(ls /usr/share/maven-repo/org/apache/maven/plugins/maven-$name-plugin | sort -V | tail -n 1)
        plugins="$plugins<plugin><artifactId>maven-$name-plugin</artifactId><version>$version</version></plugin>"
    done
    echo "<project><modelVersion>4.0.0</modelVersion><groupId>acme</groupId><artifactId>$1</artifactId><version>0.0.0</version>
        <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
        <distributionManagement><repository><id>gitea</id><url>$PACKAGES/maven</url></repository></distributionManagement>
        <build><plugins>$plugins</plugins></build>$2</project>"
}
artifact() { echo "<dependency><groupId>acme</groupId><artifactId>$1</artifactId><version>$2</version></dependency>"; }
"#;

const NPM: Tool = Tool {
    name: "npm",
    create: "node_packages ^0.0.0",
    core: r#"echo "exports.level = $level; exports.run = () => console.log('core runs')" >$tool-core/index.js"#,
    app: r#"echo "require('assert')(require('@acme/$tool-core').level >= $level); exports.run = () => console.log('app runs')" >$tool-app/index.js"#,
    lock: "npm install",
    packed: "| dist/index.js",
    build: "npm ci; npm run build -w npm-core -w npm-app",
    install: r#"npm install --prefix=. --prefer-online ${core:+@acme/$tool-core@$core} ${app:+@acme/$tool-app@$app}
        node -e "${core:+require('@acme/$tool-core').run();} ${app:+require('@acme/$tool-app').run()}""#,
};

pub(super) const TOOLS: [Tool; 7] = [
    NPM,
    Tool {
        name: "pnpm",
        create: "node_packages 'workspace:^'; echo \"packages: ['*']\" >pnpm-workspace.yaml",
        lock: "pnpm install",
        build: "pnpm install --frozen-lockfile; pnpm --recursive run build",
        ..NPM
    },
    Tool {
        name: "yarn",
        create: r#"node_packages 'workspace:^0.0.0'
            printf 'yarnPath: %s\nnodeLinker: node-modules\n' "$(realpath "$(command -v yarn-berry)")" >.yarnrc.yml"#,
        lock: "touch yarn.lock; yarn install",
        build: "yarn install --immutable; yarn workspaces foreach --worktree --topological run build",
        ..NPM
    },
    Tool {
        name: "cargo",
        create: r#"printf '[workspace]\nmembers = ["cargo-*"]\nresolver = "2"\n' >Cargo.toml
            for name in core app; do
                printf '[package]\nname = "cargo-%s"\nversion = "0.0.0"\nedition = "2021"\npublish = ["gitea"]\n' $name | put cargo-$name/Cargo.toml
            done
            printf '[dependencies]\ncargo-core = { path = "../cargo-core", version = "0.0.0", registry = "gitea" }\n' >>cargo-app/Cargo.toml"#,
        core: r#"echo "pub const LEVEL: u8 = $level; pub fn run() { println!(\"core runs\") }" | put cargo-core/src/lib.rs"#,
        app: r#"echo "pub fn run() { assert!(cargo_core::LEVEL >= $level); println!(\"app runs\") }" | put cargo-app/src/lib.rs"#,
        lock: "cargo generate-lockfile",
        packed: "| src/lib.rs",
        build: "cargo check --locked",
        install: r#"cargo init --quiet --vcs none --name user
            cargo add --quiet --registry gitea ${core:+cargo-core@=$core} ${app:+cargo-app@=$app}
            echo "fn main() { ${core:+cargo_core::run();} ${app:+cargo_app::run();} }" >src/main.rs; cargo run --quiet"#,
    },
    Tool {
        name: "uv",
        create: r#"printf '[tool.uv.workspace]\nmembers = ["uv-*"]\n[tool.uv.sources]\nuv-core = { workspace = true }\n' >pyproject.toml
            for name in core app; do
                needs=; [ $name = core ] || needs='"uv-core>=0.0.0,<1"'
                printf '[project]\nname = "uv-%s"\nversion = "0.0.0"\nrequires-python = ">=3.9"\ndependencies = [%s]\n' $name "$needs" | put uv-$name/pyproject.toml
                printf '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n' >>uv-$name/pyproject.toml
            done"#,
        core: r#"printf "LEVEL = $level\ndef run() -> None: print('core runs')\n" | put uv-core/src/uv_core/__init__.py"#,
        app: r#"printf "import uv_core\nassert uv_core.LEVEL >= $level\ndef run() -> None: print('app runs')\n" | put uv-app/src/uv_app/__init__.py"#,
        lock: "uv lock",
        packed: "| src/uv_core/__init__.py",
        build: "uv run --locked --all-packages python -c 'import uv_app'",
        install: r#"uv venv --quiet; uv pip install --quiet --no-cache ${core:+uv-core==$core} ${app:+uv-app==$app}
            .venv/bin/python -c "${core:+import uv_core; uv_core.run();}${app:+import uv_app; uv_app.run()}""#,
    },
    Tool {
        name: "go",
        create: r"printf 'go 1.21\nuse ./go-core\nuse ./go-app\n' >go.work
            printf 'module %s/go-core\ngo 1.21\n' $MODULES | put go-core/go.mod
            printf 'module %s/go-app\ngo 1.21\nrequire %s/go-core v0.0.0\n' $MODULES $MODULES | put go-app/go.mod",
        core: r#"printf 'package core\nconst Level = %s\nfunc Run() string { return "core runs" }\n' $level >go-core/core.go"#,
        app: r#"printf 'package app\nimport "%s"\nfunc Run() string { if core.Level < %s { panic("old") }; return "app runs" }\n' \
            "$(sed -n 's/^module //p' go-core/go.mod)" $level >go-app/app.go"#,
        lock: "",
        packed: "",
        // Go notes the sums of the siblings that are required. That file is no lock file, and may lag.
        build: "go vet -mod=readonly ./go-core ./go-app; rm -f go.work.sum",
        install: r#"case $core in 2.*) major=/v2 ;; esac
            go mod init user.test/main; go get ${core:+$MODULES/go-core$major@v$core} ${app:+$MODULES/go-app@v$app}
            { echo 'package main; import "fmt"'
              [ -z "$core" ] || echo "import \"$MODULES/go-core$major\""; [ -z "$app" ] || echo "import \"$MODULES/go-app\""
              echo "func main() { ${core:+fmt.Println(core.Run());} ${app:+fmt.Println(app.Run())} }"; } >main.go
            go run ."#,
    },
    Tool {
        name: "maven",
        create: r#"pom top '<packaging>pom</packaging><modules><module>maven-core</module><module>maven-app</module></modules>' >pom.xml
            pom maven-core | put maven-core/pom.xml
            pom maven-app "<dependencies>$(artifact maven-core 0.0.0)</dependencies>" | put maven-app/pom.xml"#,
        core: r#"echo "public class Core { public static int level = $level;
            public static void main(String[] a) { System.out.println(\"core runs\"); } }" | put maven-core/src/main/java/Core.java"#,
        app: r#"echo "public class App { public static void main(String[] a) {
            if (Core.level < $level) throw new Error(); System.out.println(\"app runs\"); } }" | put maven-app/src/main/java/App.java"#,
        lock: "",
        packed: "",
        build: "rm -rf ~/.m2/repository/acme; mvn --batch-mode --quiet --offline compile",
        install: r#"rm -rf ~/.m2/repository/acme
            pom user "<repositories><repository><id>gitea</id><url>$PACKAGES/maven</url></repository></repositories>
                <dependencies>${core:+$(artifact maven-core $core)}${app:+$(artifact maven-app $app)}</dependencies>" >pom.xml
            mvn --batch-mode --quiet compile
            for class in ${core:+Core} ${app:+App}; do java -cp "$(find ~/.m2/repository/acme -name '*.jar' | tr '\n' :)" $class; done"#,
    },
];

/// Points every tool of the sandbox at a server on loopback, and gives the variables that they need.
pub(super) fn set_up_machine(
    repo: &Checkout,
    Gitea { url, token, .. }: &Gitea,
) -> Vec<(&'static str, String)> {
    const MODULES: &str = "127.0.0.1/acme/project";
    let (home, packages) = (repo.sandbox().home(), format!("{url}/api/packages/acme"));
    let settings = format!(
        "<settings><mirrors><mirror><id>debian</id><mirrorOf>central</mirrorOf><url>file:///usr/share/maven-repo</url></mirror></mirrors>\
         <servers><server><id>gitea</id><username>acme</username><password>{token}</password></server></servers></settings>"
    );
    fs::create_dir(home.join(".m2")).unwrap();
    fs::write(home.join(".m2/settings.xml"), settings).unwrap();
    let rule = format!("url.file://{}.insteadOf", repo.origin().root().display());
    output(repo.sandbox().command("git").args([
        "config",
        "--global",
        &rule,
        &format!("https://{MODULES}"),
    ]));

    let toolchain = Path::new(env!("CARGO")).parent().unwrap();
    vec![
        ("PATH", format!("{}:{}", toolchain.display(), std::env::var("PATH").unwrap())),
        ("CARGO_REGISTRIES_GITEA_INDEX", format!("sparse+{packages}/cargo/")),
        ("CARGO_REGISTRIES_GITEA_TOKEN", format!("Bearer {token}")),
        ("UV_PUBLISH_URL", format!("{packages}/pypi")),
        ("UV_PUBLISH_USERNAME", "acme".into()),
        ("UV_PUBLISH_PASSWORD", token.clone()),
        ("UV_DEFAULT_INDEX", format!("{packages}/pypi/simple")),
        ("UV_PYTHON_DOWNLOADS", "never".into()),
        (
            "MAVEN_OPTS",
            format!("-Duser.home={} -XX:TieredStopAtLevel=1 -XX:+UseSerialGC", home.display()),
        ),
        ("MODULES", format!("{MODULES}.git/go")),
        ("GOPROXY", "direct".into()),
        ("GOSUMDB", "off".into()),
        ("GOTOOLCHAIN", "local".into()),
        ("GOFLAGS", "-modcacherw -buildvcs=false".into()),
        ("PACKAGES", packages),
    ]
}
