#!/bin/sh
# Builds dispat, makes a small monorepo with a bare remote in a temporary folder, and releases it twice.
# Set DISPAT to the path of a dispat binary to skip the build.
set -eu
here=$(cd "$(dirname "$0")" && pwd)

dispat() {
  if [ -n "${DISPAT:-}" ]; then
    "$DISPAT" --root "$work/shop" "$@"
  else
    (cd "$here" && cargo run --quiet --locked -- --root "$work/shop" "$@")
  fi
}

change() {
  echo "$2" >>"packages/$1/notes.txt"
  git add --all
  git commit --quiet --message "$2"
}

if [ -z "${DISPAT:-}" ]; then
  (cd "$here" && cargo build --locked --bin dispat)
fi

work=$(mktemp -d "${TMPDIR:-/tmp}/dispat-sample.XXXXXX")
export REGISTRY="$work/registry"
mkdir "$REGISTRY"
git init --quiet --bare --initial-branch=main "$work/origin.git"
git init --quiet --initial-branch=main "$work/shop"
cd "$work/shop"
git remote add origin "$work/origin.git"
git config user.name "dispat sample"
git config user.email "sample@example.invalid"
git config commit.gpgSign false
git config tag.gpgSign false

cp "$here/dispat.yaml" .
echo dist >.gitignore
mkdir -p packages/schema packages/client packages/site
change schema "feat(schema): describe an order"
change client "feat(client): place an order"
change site "feat(site): add a checkout page"
git push --quiet origin main

printf '\n== The first release: every package is new\n'
dispat release

printf '\n== A fix in the schema, where ^ passes a patch on to its direct consumers\n'
change schema "fix(schema)^: allow an empty basket"
dispat release

printf '\n== The registry\n'
ls -1 "$REGISTRY"
printf '\n== The tags on the remote\n'
git -C "$work/origin.git" tag
printf '\nThe sample is in %s\n' "$work"
