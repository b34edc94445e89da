# Runs Claude Code on a pull request, under the policy of the branch this workflow is started from.
# Copy it to .github/workflows/, and set the variable SHIIN_GIT_URL and the secret ANTHROPIC_API_KEY.
name: Unattended agent

# Not `pull_request`: that event runs the pull request's own copy of this file.
on:
  workflow_dispatch:
    inputs:
      pull_request:
        description: The pull request's number
        type: number
        required: true

permissions:
  contents: read

jobs:
  agent:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    defaults:
      run:
        working-directory: work
    steps:
      - uses: actions/checkout@v6
        with:
          path: trusted
          persist-credentials: false
      - uses: actions/checkout@v6
        with:
          path: work
          ref: refs/pull/${{ inputs.pull_request }}/head
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 22

      - id: install
        # Outside the pull request's files, so that its .npmrc has no say.
        working-directory: ${{ runner.temp }}
        env:
          SHIIN_GIT_URL: ${{ vars.SHIIN_GIT_URL }}
        run: npm install --global --install-links --allow-git=all "git+$SHIIN_GIT_URL"
      - working-directory: ${{ runner.temp }}
        run: npm install --global @anthropic-ai/claude-code

      - id: protect
        run: shiin setup --ci --host claude-code --policy "$GITHUB_WORKSPACE/trusted/.shiin/policy.toml"

      - id: agent
        # `--setting-sources user` keeps out the pull request's own hooks and settings.
        # An action runs only if both `--allowedTools` and Shiin's policy allow it.
        run: claude -p "Review this change and fix what you find." --setting-sources user --allowedTools Bash,Read,Edit,Write
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}

      - id: evidence
        if: always()
        run: |
          shiin log
          shiin verify
