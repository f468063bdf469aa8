#!/bin/sh
# Queues a task and waits for its outcome, by files alone. Usage: queue.sh HOME REPO PROMPT
set -eu
home=$1
id="shell-$(date +%s)-$$"

quoted() {
  printf '%s\n' "$1" | tr -d '\r' | tr '\t' ' ' | sed 's/[\\"]/\\&/g' | awk '{ printf "%s%s", (NR > 1 ? "\\n" : "\""), $0 } END { print "\"" }'
}

# intray ignores dotfiles, so the rename makes the file appear whole.
printf '{ "repo": %s, "prompt": %s }\n' "$(quoted "$(cd "$2" && pwd)")" "$(quoted "$3")" > "$home/inbox/.$id"
mv "$home/inbox/.$id" "$home/inbox/$id.json"

outbox="$home/outbox/$id"
until [ -e "$outbox/report.json" ] || [ -e "$outbox/escalation.json" ]; do sleep 1; done
cat "$outbox/summary.md"
test -e "$outbox/report.json"
