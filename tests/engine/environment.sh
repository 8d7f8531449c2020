#!/bin/bash
# The settings that a process reads from its environment.
set -u
program=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
ulimit -c 0
failed=0

run() { env "$@" "$program" >"$work/output" 2>&1; status=$?; context=$*; }
expect() { "$@" || { echo "with $context, expected: $*"; cat "$work/output"; failed=1; }; }
shows() { grep -qF -- "$1" "${2:-$work/output}"; }
lacks() { ! shows "$1"; }

run GRADBLAME_VERBOSE=0
expect shows 'Forward Traceback (most recent call last):'
expect lacks _start

run GRADBLAME_VERBOSE=1
expect shows _start

run GRADBLAME_CALL_STACK_LEVEL=0
expect shows '[GradNode < SqrtGradNode > error]'
expect lacks 'In user code:'

run GRADBLAME_CALL_STACK_LEVEL=three GRADBLAME_THREADS=-2
expect shows 'GRADBLAME_CALL_STACK_LEVEL="three" is ignored'
expect shows 'GRADBLAME_THREADS="-2" is ignored'
expect shows 'Forward Traceback'

run GRADBLAME_CHECK_NAN_INF=0
expect test "$status" = 1

run GRADBLAME_ON_ERROR=abort
expect test "$status" = 134
expect shows SqrtGradNode

run GRADBLAME_KERNELS=baseline
expect shows 'kernels: baseline'

for _ in 1 2; do run GRADBLAME_ON_ERROR=silent GRADBLAME_REPORT="$work/report"; done
expect lacks gradblame:
expect shows '"node": "SqrtGradNode"' "$work/report"
expect test "$(wc -l <"$work/report")" = 2

run GRADBLAME_REPORT="$work/missing/report"
expect shows 'cannot append to the report file'
expect shows SqrtGradNode

exit $failed
