# sh check.sh [prices|receipt|checkout]
. ./checkout.sh
. ./receipt.sh
only=$1 failed=0

check() {
    [ "${only:-$1}" = "$1" ] || return 0
    got=$($2)
    if [ "$got" = "$3" ]; then echo "ok    $2"; else echo "FAIL  $2: got $got, expected $3"; failed=1; fi
}

check prices "discount 250 50" 125
check receipt "money 1205" 12.05
check receipt "money 1250" 12.50
check checkout "total 150 1000" 0
exit $failed
