Feature: Scripts that were written for Claude Code
  People keep workflow scripts in their repositories. They run here as they are.

  Background:
    Given the setting tools.permission_mode is bypass

  Scenario: A script may try a workflow that is not there, and do without
    Given the file "{home}/workflows/trying.js" holds:
      """
      export const meta = {name: 'trying', description: 'Try another'}
      return await workflow('deep-research').catch(error => 'Without it: ' + error.message)
      """
    When the model calls run_workflow {"name": "trying"}
    Then the result contains 'status="succeeded"', "Without it: cannot run deep-research: unknown workflow"

  Scenario: Claude Code's names for models and agents, and other programs' options, stop nothing
    Given the file "{home}/workflows/theirs.js" holds:
      """
      // What this does.
      export const meta = {name: 'theirs', description: 'Ask twice'};
      const { word } = args
      return parallel(['general-purpose', 'Explore'].map(agentType =>
        () => agent(`Look at ${word} as ${agentType}`, {agentType, model: 'haiku', effort: 'max', retries: 2})))
      """
    And the model answers "Look at this" with: say Seen.
    When the model calls run_workflow {"name": "theirs", "args": "{\"word\": \"this\"}"}
    Then the result contains '["Seen.","Seen."]'

  Scenario: An error names its line, and the chat goes on
    Given the file "{home}/workflows/greedy.js" holds:
      """
      export const meta = {name: 'greedy', description: 'Take all memory'}
      const all = []
      for (;;) try { all.push(new ArrayBuffer(1e5)) } catch {}
      """
    When the model calls run_workflow {"name": "greedy"}
    Then the result contains 'status="failed"', ":3: the script needs more than its limit of 256 MiB"
