#!/bin/sh
# A stand-in for Codex that answers at once, for load and fault tests and the benchmark. It has no sandbox.
# A prompt's line that starts with "run: " is the work; without one it writes a file named for the task.
# As a reviewer it passes every criterion.
if [ "$1" = sandbox ]; then
  while [ "$1" != -- ]; do shift; done
  shift
  # A real sandbox links Cargo's folder to the workspace's own builds, where Go's cache is too.
  case $3 in *'CARGO_TARGET_DIR=/dev/'*'exec "$@"')
    shell=$1 script=${3%'exec "$@"'}'export CARGO_TARGET_DIR="${GOCACHE%/go}/cargo"; exec "$@"'
    shift 3
    set -- "$shell" -c "$script" "$@"
  esac
  exec "$@"
fi
while [ $# -gt 0 ] && [ "$1" != -C ]; do shift; done
cd "${2:-.}" || exit 1
unset GIT_DIR
echo "{\"type\":\"thread.started\",\"thread_id\":\"thread-$INTRAY_TASK_ID\"}"
work='echo done > "$INTRAY_TASK_ID.txt"'
answer='{\"status\":\"DONE\",\"summary\":\"Done\"}' criteria= heading=
IFS= read -r opening
while IFS= read -r line; do
  case $line in
    '## '* | '') heading=$line ;;
    '- '*) [ "$heading" = '## Acceptance criteria' ] && id=${line#- } && criteria="$criteria${criteria:+,}"'{\"id\":\"'"${id%%: *}"'\",\"status\":\"PASS\"}' ;;
    'run: '*) work=${line#run: } ;;
  esac
done
case $opening in
  'You are the reviewer'*) answer='{\"verdict\":\"PASS\",\"criteria\":['"$criteria]}" ;;
  *) eval "$work" >&2 || exit 1 ;;
esac
printf '%s\n' '{"type":"item.completed","item":{"id":"item_0","type":"agent_message","text":"'"$answer"'"}}' \
  '{"type":"turn.completed","usage":{"input_tokens":100,"cached_input_tokens":0,"output_tokens":10}}'
