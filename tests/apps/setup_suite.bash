# The same private cluster as that of the quick suite.
# shellcheck source=/dev/null
source "$(dirname "${BASH_SOURCE[0]}")/../e2e/setup_suite.bash"
