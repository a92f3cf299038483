# What the "model" says in the demo. {{results}} is what its calls really returned.
- when: three isolated subagents
  pace_ms: 12
  replies:
    - text: Each subagent gets a copy of the project, with your uncommitted files, and a check to pass.
      calls:
        - tool: spawn_agent
          arguments:
            agent: general
            description: Fix the discount
            prompt: In prices.sh, discount drops the cents.
            isolation: worktree
            verify: sh check.sh prices
        - tool: spawn_agent
          arguments:
            agent: general
            description: Pad the cents
            prompt: In receipt.sh, money must print two digits of cents.
            isolation: worktree
            verify: sh check.sh receipt
        - tool: spawn_agent
          arguments:
            agent: general
            description: Cap the percent
            prompt: In checkout.sh, total must not take off more than 100%.
            isolation: worktree
            verify: sh check.sh checkout
    - text: All three passed alone. I will land them together, and check the merged result first.
      calls: [{tool: land, arguments: {tasks: [bg_1, bg_2, bg_3], check: sh check.sh}}]
      if_failed:
        text: A subagent did not finish, so I have landed nothing. Your files are as they were.
    - text: The three fixes are in your files, uncommitted, and the whole check passes with them.
      if_failed:
        text: "The work did not all land:\n\n{{results}}"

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
