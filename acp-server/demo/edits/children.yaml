
- when: discount drops the cents
  pace_ms: 8
  replies:
    - calls: [{tool: edit, arguments: {path: prices.sh, oldString: $1 / 100 * $2, newString: $1 * $2 / 100}}]
    - text: discount now multiplies before it divides.
      if_failed: {text: "I could not edit it: {{results}}"}

- when: two digits of cents
  pace_ms: 8
  replies:
    - calls: [{tool: edit, arguments: {path: receipt.sh, oldString: ").$((", newString: ").0$(("}}]
    - text: money now puts a zero before the cents.
      if_failed: {text: "I could not edit it: {{results}}"}

- when: "money 1250: got 12.050"
  pace_ms: 8
  replies:
    - calls:
        - tool: edit
          arguments:
            path: receipt.sh
            oldString: echo "$(($1 / 100)).0$(($1 % 100))"
            newString: printf '%d.%02d\n' $(($1 / 100)) $(($1 % 100))
    - text: My first fix broke 12.50, as the check showed. money now pads the cents with printf.
      if_failed: {text: "I could not edit it: {{results}}"}

- when: more than 100%
  pace_ms: 8
  replies:
    - calls: [{tool: edit, arguments: {path: checkout.sh, oldString: percent=$1, newString: "percent=$(($1 > 100 ? 100 : $1))"}}]
    - text: total now caps the percent at 100.
      if_failed: {text: "I could not edit it: {{results}}"}

- when: verify failed
  replies:
    - text: The check still fails, and I cannot mend it.
