# What the "model" says when the editors' drives land a child's work.
- when: mend the discount in a copy
  replies:
    - calls:
        - tool: spawn_agent
          arguments:
            {
              agent: general,
              description: Mend the discount,
              isolation: worktree,
              prompt: Make discount multiply first.,
            }
    - calls: [{ tool: land, arguments: { check: sh test.sh } }]
    - text: The mended discount is in your files.
      if_failed: { text: "{{results}}" }

- when: make discount multiply first
  replies:
    - calls:
        [
          {
            tool: edit,
            arguments: { path: prices.sh, oldString: "$1 / 100 * $2", newString: "$1 * $2 / 100" },
          },
        ]
    - text: "`discount` now **multiplies** before it divides."
      if_failed: { text: "{{results}}" }
