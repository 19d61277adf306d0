#!/bin/sh
# Usage: keep_report.sh FILE COMMAND... Runs a compiler and keeps what it says in FILE, for the
# tests. It is also shown, but for ptxas's routine lines. ccache repeats it all on a hit.
report=$1
shift
"$@" >"$report" 2>&1
status=$?
grep -vE '^ptxas info +: ([0-9]+ bytes gmem|Compil|Function prop|Used|Overriding)' "$report" |
  grep -v ' 0 bytes spill stores, 0 bytes spill loads' >&2
exit $status
