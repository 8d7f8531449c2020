#!/bin/sh
# Builds a user's Meson project, outside the checkout, that fetches gradblame from a git URL.
set -eu
checkout=$(cd "$(dirname "$0")/../.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

# A repository of the files as they are now, committed or not.
git init --quiet --bare gradblame.git
snapshot() { git --git-dir="$folder/gradblame.git" -C "$checkout" --work-tree=. "$@"; }
snapshot add --all
snapshot -c user.name=test -c user.email= commit --quiet --message snapshot

mkdir -p app/subprojects
cp "$checkout/tests/project/overwrite.c" app/app.c
cat >app/subprojects/gradblame.wrap <<END
[wrap-git]
url = file://$folder/gradblame.git
revision = HEAD

[provide]
dependency_names = gradblame
END
cat >app/meson.build <<END
project('app', 'c')
executable('app', 'app.c', dependencies: dependency('gradblame'))
END

meson setup --force-fallback-for=gradblame build app
ninja -C build app
env -i build/app 2>report
cat report
line=$(grep -n gb_exp app/app.c | cut -d: -f1)
grep -q "app.c\", line $line, in forward" report
