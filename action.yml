name: burnlatch review
description: Says what a pull request does to your Prometheus alerts, in one comment that it keeps up to date.

inputs:
  arguments:
    description: What follows `burnlatch review`, such as `rules/ --alertmanager alertmanager.yml`. It is split as a shell would, but no shell runs it.
    default: ""
  name:
    description: Tells the comments of several reviews of one pull request apart.
    default: review
  token:
    description: A token that may write comments on pull requests.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - shell: bash
      run: python3 "$GITHUB_ACTION_PATH/.github/scripts/review.py"
      env:
        REVIEW_ARGUMENTS: ${{ inputs.arguments }}
        REVIEW_NAME: ${{ inputs.name }}
        REVIEW_TOKEN: ${{ inputs.token }}
        REVIEW_RELEASES: ${{ github.server_url }}/${{ github.action_repository }}/releases/download
