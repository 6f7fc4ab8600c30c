#!/usr/bin/env bash
# The script of action.yml: installs dispat from the archive of a release. It runs under macOS's bash 3.2 too.
set -euo pipefail

fail() {
  echo "::error::$1"
  exit 1
}
# An input that fails its check is never printed, since a line of it could be a command to the runner.
is_version() { [[ $1 =~ ^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]]; }
fetch() (
  # In KiB. An older curl holds a download to --max-filesize only if the server states its size.
  ulimit -c 0 -f 262144
  curl --disable --silent --show-error --fail --location --max-redirs 5 --proto "=https,${GITHUB_SERVER_URL%%:*}" \
    --connect-timeout 20 --max-time 300 --retry 3 --retry-max-time 300 "$@"
)

case $RUNNER_OS in
  Linux) system=linux checksum=(sha256sum) ;;
  macOS) system=darwin checksum=(shasum -a 256) ;;
  *) fail "dispat does not run on $RUNNER_OS itself. Use a Linux or macOS runner, or WSL." ;;
esac
case $RUNNER_ARCH in
  X64) platform=${system}_amd64 ;;
  ARM64) platform=${system}_arm64 ;;
  *) fail "There is no archive of dispat for $RUNNER_ARCH. Use an X64 or ARM64 runner, or build it with cargo." ;;
esac
[[ $INPUT_REPOSITORY =~ ^[0-9A-Za-z][0-9A-Za-z_-]*/[0-9A-Za-z._-]+$ ]] ||
  fail "Set the input 'repository' to the <owner>/<name> that has the releases of dispat."
releases=$GITHUB_SERVER_URL/$INPUT_REPOSITORY/releases

version=${INPUT_VERSION#v}
if [ "$INPUT_VERSION" = latest ]; then
  # The page leads to that of the release. Unlike the API, it needs no token.
  page=$(fetch --head --output /dev/null --write-out '%{url_effective}' "$releases/latest") ||
    fail "Cannot find the latest release at $releases. The repository has to be public."
  version=${page##*/tag/v}
  is_version "$version" || fail "$releases has no latest release with a tag such as v1.2.3. Set the input 'version'."
fi
is_version "$version" || fail "The input 'version' has to be 'latest', or a version such as 1.2.3."

folder=$(mktemp -d "$RUNNER_TEMP/dispat.XXXXXX")
trap 'rm -rf "$folder"' EXIT
name=dispat-$version-$platform
archive=$name.tar.gz
for file in "$archive.sha256" "$archive"; do
  fetch --output "$folder/$file" "$releases/download/v$version/$file" ||
    fail "Cannot download $file. Check that the release v$version at $releases has it, and is public."
done
expected=$(head -c 64 "$folder/$archive.sha256")
actual=$("${checksum[@]}" <"$folder/$archive")
[ "${actual%% *}" = "$expected" ] || fail "$archive does not match its checksum, so it was not installed. Run the job again."

mkdir "$folder/bin"
tar -xzf "$folder/$archive" -C "$folder/bin" --strip-components 1 "$name/dispat" ||
  fail "$archive does not hold dispat. Choose another version."
said=$("$folder/bin/dispat" --version) || fail "The dispat of $archive does not start. Use a newer runner image."
[ "$said" = "dispat $version ($platform)" ] || fail "$archive holds another dispat than $version. Choose another version."
rm "$folder/$archive" "$folder/$archive.sha256"
trap - EXIT

echo "$folder/bin" >>"$GITHUB_PATH"
echo "version=$version" >>"$GITHUB_OUTPUT"
echo "Installed $said"
