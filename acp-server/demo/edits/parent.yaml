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
