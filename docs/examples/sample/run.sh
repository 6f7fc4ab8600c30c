#!/bin/sh
# Builds dispat, makes a small monorepo with a bare remote in a temporary folder, and releases it twice.
# With --workers, two workers on this machine do the builds.
# Set DISPAT to the path of a dispat binary to skip the build.
set -eu
here=$(cd "$(dirname "$0")" && pwd)

change() {
  echo "$2" >>"packages/$1/notes.txt"
  git add --all
  git commit --quiet --message "$2"
}

if [ -z "${DISPAT:-}" ]; then
  DISPAT=$(cd "$here" && cargo build --locked --bin dispat --message-format json-render-diagnostics |
    sed -n 's/.*"executable":"\([^"]*\)".*/\1/p')
fi
# The script changes its folder, so a relative path would lead elsewhere.
case $DISPAT in [!/]*/*) DISPAT=$PWD/$DISPAT ;; esac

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

if [ "${1:-}" = --workers ]; then
  POOL_SECRET=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
  export POOL_SECRET
  git init --quiet --bare "$work/mailbox.git"
  printf '\nbuildOutputs: [dist]\nexecution:\n  secretEnv: POOL_SECRET\n' >>dispat.yaml
  git commit --quiet --all --message "chore: build on workers"
  workers=
  trap 'kill $workers; wait' EXIT
  set --
  for name in left right; do
    cat >"$work/$name.yaml" <<EOF
execution: { role: worker, name: $name, endpoint: "$work/mailbox.git", secretEnv: POOL_SECRET }
EOF
    "$DISPAT" worker --config "$work/$name.yaml" --state-dir "$work/workers" --idle-timeout 300 >"$work/$name.log" &
    workers="$workers $!"
    set -- "$@" --worker "$name=$work/mailbox.git"
  done
fi

printf '\n== The first release: every package is new\n'
"$DISPAT" release "$@"

printf '\n== A fix in the schema, where ^ passes a patch on to its direct consumers\n'
change schema "fix(schema)^: allow an empty basket"
"$DISPAT" release "$@"

printf '\n== The registry\n'
ls -1 "$REGISTRY"
printf '\n== The tags on the remote\n'
git -C "$work/origin.git" tag
printf '\nThe sample is in %s\n' "$work"
