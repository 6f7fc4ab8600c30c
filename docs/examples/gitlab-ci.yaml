# A release with two workers, as .gitlab-ci.yml.
#
# It needs a project with only a README for the mailbox, and these variables, the last two masked:
#   DISPAT_IMAGE  an image from the Dockerfile beside this file, with your build tools added
#   MAILBOX       https://<host>/<group>/<mailbox>.git
#   GIT_TOKEN     a token that may write to this project and to the mailbox
#   POOL_SECRET   a long random text
workflow:
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $CI_COMMIT_TITLE !~ /^chore\(release\)/

default:
  image: $DISPAT_IMAGE
  before_script:
    # The checkout belongs to root, and the image runs as another user.
    - git config --global --add safe.directory "$CI_PROJECT_DIR"
    # The empty helper cancels one that the runner may have set for the job's own token.
    - git config --global --replace-all credential.helper ''
    - git config --global --add credential.helper '!f() { echo username=x; echo "password=$GIT_TOKEN"; }; f'

worker:
  parallel: 2
  variables:
    GIT_STRATEGY: none
  script:
    # Pipelines may overlap, so each has workers of its own.
    - |
      cat >worker.yaml <<END
      execution: { role: worker, name: "$CI_PIPELINE_ID-$CI_NODE_INDEX", endpoint: "$MAILBOX", secretEnv: POOL_SECRET }
      END
    - exec dispat worker --config worker.yaml --idle-timeout 900

release:
  variables:
    GIT_DEPTH: "0"
    GIT_STRATEGY: clone
  script:
    # The runner's checkout is detached.
    - git switch --force-create "$CI_COMMIT_BRANCH"
    # The job's own token cannot push. The runner adds it to every URL of this host through an included
    # file of `insteadOf` rules. Older runners have no such file, and write it into the remote's URL.
    - git config --unset-all include.path 'gitlab-runner' || true
    - git remote set-url origin "$CI_PROJECT_URL.git"
    - git config user.name "$GITLAB_USER_NAME" && git config user.email "$GITLAB_USER_EMAIL"
    - dispat release --wait 10m --worker "$CI_PIPELINE_ID-1=$MAILBOX" --worker "$CI_PIPELINE_ID-2=$MAILBOX"
