# Releases through a reviewed merge request, as .gitlab-ci.yml.
#
# It needs `review: true` in dispat.yaml, and these variables, the last one masked:
#   DISPAT_IMAGE  an image from the Dockerfile beside this file, with your build tools added
#   GITLAB_TOKEN  a token with the scopes api and write_repository, which may push tags
workflow:
  rules:
    # The merge of a proposal is called chore(release), and has to start a pipeline.
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

stages: [release, propose]

variables:
  GIT_DEPTH: "0"
  GIT_STRATEGY: clone

default:
  image: $DISPAT_IMAGE
  before_script:
    # The checkout belongs to root, is detached, and has the job's own token, which cannot push.
    - git config --global --add safe.directory "$CI_PROJECT_DIR"
    - git switch --force-create "$CI_COMMIT_BRANCH"
    - git config --unset-all include.path 'gitlab-runner' || true
    - git remote set-url origin "$CI_PROJECT_URL.git"
    - git config --global --replace-all credential.helper ''
    - git config --global --add credential.helper '!f() { echo username=x; echo "password=$GITLAB_TOKEN"; }; f'
    - git config user.name "$GITLAB_USER_NAME" && git config user.email "$GITLAB_USER_EMAIL"

release:
  stage: release
  script:
    - dispat release --wait 10m

propose:
  stage: propose
  # After a failed release too: the next proposal may be what mends it.
  when: always
  script:
    - dispat propose
