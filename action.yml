name: Install dispat
description: Puts dispat on PATH, from the archive of one of its releases.

inputs:
  version:
    description: A version such as 1.2.3, or `latest` for the latest stable release.
    default: latest
  repository:
    description: The public <owner>/<name> that has the releases. By default, the one that this action comes from.
    default: ""

outputs:
  version:
    description: The version that was installed.
    value: ${{ steps.install.outputs.version }}

runs:
  using: composite
  steps:
    - id: install
      shell: bash
      # The inputs reach the script as variables, and are never a part of its text.
      run: bash "$GITHUB_ACTION_PATH/packaging/action.sh"
      env:
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_REPOSITORY: ${{ inputs.repository || github.action_repository }}
