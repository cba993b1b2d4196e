# shellcheck shell=bash
export BLASTWALL_RUNTIME=native

machines() { find "$BLASTWALL_STATE_DIR/live" -type s ! -path '*.files/*' 2>/dev/null | wc -l; }
