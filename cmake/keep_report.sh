#!/bin/sh
# Usage: keep_report.sh FILE COMMAND... Runs a compiler and keeps what it says in FILE, for the
# tests. It is also shown, but for ptxas's routine lines. ccache repeats it all on a hit.
report=$1
shift
"$@" >"$report" 2>&1
status=$?
grep -vE '^ptxas info +: ([0-9]+ bytes gmem|Compil|Function prop|Used|Overriding)|bytes spill' \
  "$report" >&2
if grep -qE ' [1-9][0-9]* bytes spill stores' "$report"; then
  echo "note: some kernels spill registers; $report names them" >&2
fi
exit $status
