name: Coco contract gate
description: Compares an MCP server with the base branch's snapshot, lints it, and reports on the pull request.
inputs:
  server:
    description: The server to check, such as "stdio:python server.py" or a URL.
    required: true
  contract:
    description: The committed snapshot.
    default: contract.json
  accept:
    description: Changes to accept, one to a line. Each is a rule, a path pattern or @FILE.
    default: ""
  fail-on:
    description: The mildest change that fails the job (breaking, compatible, cosmetic or never).
    default: breaking
  lint-accept:
    description: Lint findings to accept, one to a line.
    default: ""
  lint-fail-on:
    description: The mildest lint finding that fails the job (error, warning, interop, note or never).
    default: error
  comment:
    description: Whether to post the report on the pull request. It needs the permission to write pull requests.
    default: "true"
  token:
    description: The token that posts the comment.
    default: ${{ github.token }}
outputs:
  report:
    description: The path of the Markdown report.
    value: ${{ steps.gate.outputs.report }}
runs:
  using: composite
  steps:
    # Coco gets a Python of its own, so that `python` stays the one that runs the server.
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.13"
        update-environment: false
    - name: Install Coco
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/coco"
        "$RUNNER_TEMP/coco/bin/pip" install --quiet "$GITHUB_ACTION_PATH/../../.."
    - id: gate
      name: Diff and lint
      shell: bash
      env:
        COCO: ${{ runner.temp }}/coco/bin/coco-mcp
        COCO_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        COCO_SERVER: ${{ inputs.server }}
        COCO_CONTRACT: ${{ inputs.contract }}
        COCO_ACCEPT: ${{ inputs.accept }}
        COCO_FAIL_ON: ${{ inputs.fail-on }}
        COCO_LINT_ACCEPT: ${{ inputs.lint-accept }}
        COCO_LINT_FAIL_ON: ${{ inputs.lint-fail-on }}
      run: bash "$GITHUB_ACTION_PATH/gate.sh"
    # A fork's token cannot comment. Its report is in the job summary.
    - name: Comment
      if: >-
        ${{ !cancelled() && inputs.comment == 'true' && steps.gate.outputs.report
        && github.event.pull_request.head.repo.full_name == github.repository }}
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        NUMBER: ${{ github.event.pull_request.number }}
        REPORT: ${{ steps.gate.outputs.report }}
      run: |
        gh pr comment "$NUMBER" --repo "$GITHUB_REPOSITORY" --body-file "$REPORT" --edit-last --create-if-none ||
          echo "::warning::The report was not posted, but is in the job summary. This step's log says why. If access was denied, give the job the permission pull-requests: write."
