
- when: discount drops the cents
  pace_ms: 8
  replies:
    - calls: [{tool: edit, arguments: {path: prices.cmd, oldString: "%1 / 100 * %2", newString: "%1 * %2 / 100"}}]
    - text: The discount now multiplies before it divides.
      if_failed: {text: "I could not edit it: {{results}}"}

- when: two digits of cents
  pace_ms: 8
  replies:
    - calls: [{tool: edit, arguments: {path: receipt.cmd, oldString: "@set result", newString: "@if %cents% lss 10 set cents=0%cents%\n@set result"}}]
    - text: A single digit of cents now gets a zero before it.
      if_failed: {text: "I could not edit it: {{results}}"}

- when: more than 100%
  pace_ms: 8
  replies:
    - calls: [{tool: edit, arguments: {path: checkout.cmd, oldString: "@call", newString: "@if %1 gtr 100 set percent=100\n@call"}}]
    - text: The percent is now capped at 100.
      if_failed: {text: "I could not edit it: {{results}}"}

- when: verify failed
  replies:
    - text: The check still fails, and I cannot mend it.
