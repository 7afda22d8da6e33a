#!/bin/sh
# Copy the browser libraries that the package serves, unchanged and with their licences. It needs npm.
# A folder is named by its version, so browsers may cache it for good: after a change, update the names in static/.
set -eu
KATEX=0.19.4 MERMAID=13.0.0
vendor="$(cd "$(dirname "$0")/.." && pwd)/vaultmem/web/static/vendor"
work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
rm -rf "$vendor"

take() {
    name=$1 version=$2
    shift 2
    mkdir -p "$work/$name" "$vendor/$name-$version"
    (cd "$work/$name" && tar xzf "$(npm pack --silent "$name@$version")" && cd package && cp "$@" "$vendor/$name-$version")
}

take katex $KATEX LICENSE dist/katex.min.js dist/katex.min.css
mkdir "$vendor/katex-$KATEX/fonts"
cp "$work"/katex/package/dist/fonts/*.woff2 "$vendor/katex-$KATEX/fonts"
take mermaid $MERMAID LICENSE THIRD_PARTY_NOTICES dist/mermaid.min.js
