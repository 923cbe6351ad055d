#!/bin/sh
# Posts a turn, stores a memory and recalls both, over HTTP.
#
#   URL=<http_url of `memlane status`> KEY=$(memlane key create --role agent) sh curl.sh
set -eu

call() {
    curl --silent --show-error --fail-with-body "$URL/v1/spaces/${SPACE:-default}/$1" \
        --header "Authorization: Bearer $KEY" --header 'Content-Type: application/json' --data "$2"
    echo
}

call turns '{"thread": "garden", "turns": [{"id": "1", "role": "user", "text": "I planted garlic."}]}'
call remember '{"text": "The garlic is in the north bed."}'
call recall '{"query": "Where is the garlic?"}'
