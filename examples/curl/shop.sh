#!/usr/bin/env bash
# A business system with curl and OpenSSL, for trying things out. The secret shows in the list of processes.
#   shop.sh create                               creates an order, and prints the reply
#   shop.sh verify TIMESTAMP NONCE SIGN <body    checks a webhook, given its X-Pay-* headers
set -euo pipefail
url="${PAYLATCH_URL:-http://127.0.0.1:8787}" secret="${SHOP_SECRET:-sandbox-shop-secret}"

# usage: sign TIMESTAMP NONCE <body
sign() {
    { printf 'shop\n%s\n%s\n' "$1" "$2" && cat; } | openssl dgst -sha256 -hmac "$secret" -r | cut -d' ' -f1
}

now=$(date +%s)
if [ "${1:-}" = verify ]; then
    [ "$(sign "$2" "$3")" = "$4" ] && [ "$2" -ge $((now - 300)) ] && [ "$2" -le $((now + 300)) ]
    exit
fi
nonce=$(openssl rand -hex 16)
body="{\"sku\": \"pro_year\", \"method\": \"checkout\", \"biz_ref\": \"basket-$nonce\"}"
curl --silent --show-error --fail-with-body "$url/api/v2/orders" --data "$body" \
    -H 'Content-Type: application/json' -H "Idempotency-Key: basket-$nonce" -H 'X-Pay-System: shop' \
    -H "X-Pay-Timestamp: $now" -H "X-Pay-Nonce: $nonce" -H "X-Pay-Sign: $(printf %s "$body" | sign "$now" "$nonce")"
