#!/usr/bin/env bash
# Runs a command with the tools of the set-up on PATH.
set -euo pipefail
# shellcheck source=scripts/tools.sh
source "$(dirname "$0")/tools.sh"
exec "$@"
