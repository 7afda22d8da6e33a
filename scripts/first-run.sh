#!/bin/sh
# What `make run` shows: make a vault, store a page, recall it. Safe to run again.
set -eu
vaultmem=$1
vault=$2
page="Connecting agents"

welcome=$("$vaultmem" init "$vault")

if ! "$vaultmem" --vault "$vault" read "$page" >/dev/null 2>&1; then
  echo "\$ vaultmem write \"$page\""
  "$vaultmem" --vault "$vault" write "$page" -m "Note how agents reach this vault" <<'PAGE'
---
type: topic
---
An agent connects to this vault through the MCP server, `vaultmem mcp`. Each of its writes is one
git commit, which `vaultmem history` lists and `vaultmem undo` reverts. See [[Home]] for the layout.
PAGE
  echo
fi

echo '$ vaultmem index'
"$vaultmem" --vault "$vault" index ${NO_MODEL:+--no-model} || true
echo

echo '$ vaultmem recall "how does an agent connect?"'
"$vaultmem" --vault "$vault" recall "how does an agent connect?" --budget 300
printf '\n%s\n\nThe command is %s\n' "$welcome" "$vaultmem"
