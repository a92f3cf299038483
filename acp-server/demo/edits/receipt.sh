# money CENTS
money() {
    echo "$(($1 / 100)).$(($1 % 100))"
}
