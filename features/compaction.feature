Feature: Long conversations
  When a request nears the model's context, its older part becomes notes. The work goes on, and the
  transcript keeps everything.

  Background:
    Given the model answers "^<task>" with: say NOTES
    And the file "part.txt" holds "PELICAN"

  Scenario: /compact replaces older turns, and the transcript keeps them
    Given the setting compaction.keep_recent_turns is 0
    When the model replies: say An old answer.
    And the user says "/compact"
    And the model replies: say Going on.
    Then the request contains "NOTES"
    And the request lacks "An old answer."
    When a new editor loads the session
    Then the answer contains "An old answer."
    When the model replies: say And on.
    Then the request lacks "An old answer."

  Scenario: Kept results, todos and running children are still known
    Given the setting compaction.keep_recent_turns is 0
    When a background child replies: stall
    And the model replies:
      """
      call read {"path": "part.txt"}
      call keep_result {"path": "part.txt"}
      call coddy_todo_item_add {"content": "Feed the bird"}
      """
    And the user says "/compact"
    And the model replies: say Going on.
    Then the request contains "Kept results*PELICAN", "todo list*Feed the bird", "still running*bg_1"

  Scenario: The context meter falls at once
    Given the setting compaction.keep_recent_turns is 0
    And the model answers "^<task>" with:
      """
      say NOTES
      and count 9000 in 10 out 0 cached
      """
    When the model replies:
      """
      say An old answer.
      and count 9000 in 10 out 0 cached
      """
    And the user says "/compact"
    Then the updates lack '"used":9010'
    And the updates match: [{sessionUpdate: usage_update}]

  Scenario: A report that was not read is still known
    Given the setting compaction.keep_recent_turns is 0
    And the model answers "Survey" with: say Three crates.
    When the model calls spawn_agent {"message": "Survey", "notify_on_finish": false}
    And the task bg_1 has succeeded
    And the turn ends with end_turn
    And the user says "/compact"
    And the model replies: say Going on.
    Then the request contains "you have not read*bg_1"

  Scenario: A request that is refused as too long is compacted and sent again
    Given the model answers "^[From coddy, not from the user] The earlier" with: say It fits now.
    When the model replies:
      """
      call read {"path": "part.txt"}
      status 400 This model's maximum context length is 8192 tokens
      """
    Then the answer contains "It fits now."
    And the turn ends with end_turn

  Scenario: A request that images made too large loses them all at once, and not the model's context
    Given the setting agent.model is openai/gpt-5
    And the model answers "Compare" with: say They differ.
    And the model answers "Which is newer" with:
      """
      status 413 Request Entity Too Large
      say The second.
      """
    When the model replies: say Hello.
    And the turn ends with end_turn
    And the user sends the blocks:
      """
      - {type: text, text: Compare}
      - {type: image, mimeType: image/png, data: "{noisy png 560x560}"}
      - {type: image, mimeType: image/png, data: "{noisy png 560x560}"}
      """
    And the turn ends with end_turn
    And the user says "Which is newer?"
    Then the answer contains "The second."
    And the request contains "NOTES"
    And the request lacks "image_url"
    When the model replies: say Going on.
    Then the updates contain '"size":400000'

  Scenario: A child that was steered still has its task in its own words
    Given the model answers "Survey" with:
      """
      wait for the survey
      and call read {"path": "part.txt"}
      """
    And the model answers "^[From agent" with:
      """
      say {33 KiB}
      and call read {"path": "part.txt"}
      status 400 prompt is too long
      """
    And the model answers "^[From coddy, not from the user] The earlier" with: say Surveyed.
    When the model calls spawn_agent {"message": "Survey the birds", "notify_on_finish": false}
    And the model is working on "Survey"
    And the model calls send_message {"id": "bg_1", "message": "Hurry"}
    And the turn ends with end_turn
    And the model is released from "the survey"
    And the model calls background_wait {"task_id": "bg_1"}
    Then the result contains "Surveyed."
    And the child's request contains 'The latest request\nSurvey the birds'

  Scenario: A child keeps its results and todos too
    Given the model answers "^[From coddy, not from the user] The earlier" with: say It fits now.
    When the subagent "general" replies:
      """
      call read {"path": "part.txt"}
      call keep_result {"path": "part.txt"}
      call coddy_todo_item_add {"content": "Feed the bird"}
      say {33 KiB}
      and call glob {"pattern": "*"}
      status 400 prompt is too long
      """
    Then the child's request contains "Kept results*PELICAN", "todo list*Feed the bird"
    And the result contains "It fits now."
    And the updates lack '"sessionUpdate":"plan"'

  Scenario: A child on an 8k model reads 50k tokens and finishes
    Given the settings: {models: [{model: openai/main, max_context_tokens: 8192}]}
    And the operator has run: seq -f 'Line %040g' 170 > part.txt
    And the model answers "^[From coddy, not from the user] The earlier" with:
      """
      call read {"path": "part.txt", "limit": 20{n}}
      again 24 times
      say All is read.
      """
    When the subagent "explore" replies:
      """
      call read {"path": "part.txt", "limit": 20{n}}
      again 24 times
      """
    Then the result contains 'status="succeeded"', "All is read."
    And no request was larger than 32 KiB
    And every request contains "in at most 682 words"

  Scenario: Nothing is summarised while that would free no room
    Given the settings: {models: [{model: openai/main, max_context_tokens: 13000}]}
    And the file "AGENTS.md" holds "{33 KiB}"
    When the model replies:
      """
      call read {"path": "part.txt"}
      again 3 times
      """
    Then the model got 5 requests

  Scenario Outline: A summary that is <what> never replaces the conversation
    Given the setting compaction.keep_recent_turns is 0
    And the model answers "^<task" with:
      """
      say <notes>
      and finish <reason>
      again 2 times
      """
    When the model replies: say An old answer.
    And the user says "/compact"
    Then the turn fails
    And the error contains "could not be compacted*<what>"
    And the model got 3 requests for "<task"
    When the model replies: say Going on.
    Then the request contains "An old answer."

    Examples:
      | what         | notes     | reason         |
      | cut          | The user  | length         |
      | refused      | The user  | content_filter |
      | far too long | {400 KiB} | stop           |

  Scenario: A reset during a summary does not fail a child
    Given the model answers "^[From coddy, not from the user] The earlier" with: say It fits now.
    And the model answers "^<task>" with:
      """
      say HALF
      and reset
      say NOTES
      """
    When the subagent "general" replies:
      """
      call read {"path": "part.txt"}
      status 400 prompt is too long
      """
    Then the result contains 'status="succeeded"', "It fits now."
    And the child's request lacks "HALF"

  Scenario: When a summary that is not needed yet fails, the turn goes on without
    Given the setting compaction.threshold_percent is 25
    And the model answers "^<task>" with: status 404 no such model
    When the model replies:
      """
      say {33 KiB}{33 KiB}{33 KiB}{33 KiB}{33 KiB}
      and count 3000 in 43000 out 0 cached
      """
    And the turn ends with end_turn
    And the model replies:
      """
      call read {"path": "part.txt"}
      and count 46000 in 10 out 0 cached
      say Going on.
      """
    Then the answer contains "could not be compacted", "Going on."
    And the model got 1 request for "<task>"

  Scenario: A request that stays too long is not compacted for ever
    Given the model answers "^[From coddy, not from the user] The earlier" with:
      """
      status 400 This model's maximum context length is 8192 tokens
      again 9 times
      """
    When the model replies:
      """
      call read {"path": "part.txt", "limit": {n}}
      again 150 times
      status 400 This model's maximum context length is 8192 tokens
      """
    Then the turn fails
    And the error contains "maximum context length"
    And the model got 4 requests for "The earlier"

  Scenario: Compactions use up none of the tries after a dropped connection
    Given the model answers "^[From coddy, not from the user] The earlier" with:
      """
      status 400 prompt is too long
      reset
      say Through at last.
      """
    When the model replies:
      """
      call read {"path": "part.txt", "limit": {n}}
      again 150 times
      status 400 prompt is too long
      """
    Then the answer contains "Through at last."

  Scenario: The threshold decides when
    Given the setting compaction.threshold_percent is 25
    When the model replies:
      """
      say {33 KiB}{33 KiB}{33 KiB}{33 KiB}{33 KiB}
      and count 3000 in 43000 out 0 cached
      """
    And the turn ends with end_turn
    And the model replies: say Going on.
    Then the request contains "NOTES"
