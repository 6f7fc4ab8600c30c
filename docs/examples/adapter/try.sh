#!/bin/sh
# Takes a lock on a shelf, and has a worker run a task through it. The argument is the built program.
set -eu
dispat=$1
work=$(mktemp -d)
mkdir -p "$work/shelf" "$work/repo/packages/ui"
cd "$work/repo"
export HOME="$work" POOL_SECRET=the-secret-of-this-example
shelf=shelf://$work/shelf

cat >dispat.yaml <<END
spaces: { packages: { path: packages } }
scripts: { greet: 'echo "hello from \$DISPAT_EXECUTION_NODE" >"$work/greeting"' }
runOnly: worker
state: { store: "$shelf" }
execution: { secretEnv: POOL_SECRET, workers: [{ name: left, endpoint: "$shelf" }] }
END
cat >../worker.yaml <<END
execution: { role: worker, name: left, endpoint: "$shelf", secretEnv: POOL_SECRET }
END
touch packages/ui/index.js
git config --global user.name Example
git config --global user.email example@example.invalid
git init --quiet --initial-branch main
git add .
git commit --quiet --message "feat(ui): tabs"

"$dispat" worker --config ../worker.yaml --state-dir ../worker --idle-timeout 120 >../worker.log &
worker=$!
trap 'kill $worker; wait; rm -rf "$work"' EXIT

"$dispat" lock run deploy -- sh -c 'echo "fence $DISPAT_LOCK_FENCE"'
"$dispat" run greet >../run.log || cat ../run.log ../worker.log
cat ../greeting
