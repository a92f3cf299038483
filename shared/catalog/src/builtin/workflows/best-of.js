export const meta = {
  name: 'best-of',
  description: 'Try one task several times, each in a copy, and land the best attempt that passes the check',
  whenToUse: '[NUMBER] TASK --check COMMAND, or {task, check, attempts, models}',
  phases: [{ title: 'Attempt' }, { title: 'Judge' }, { title: 'Land' }],
}

// As plain text: "4 Make the parser faster --check cargo test".
function fromText(text) {
  const [words, check] = text.trim().split(/\s*--check[\s=]+(.*)/s)
  const [, attempts, task] = words.match(/^(?:(\d\d?)\s+)?(.*)/s)
  return { attempts, task, check: check?.replace(/^(["'])((?:(?!\1).)*)\1$/, '$2') }
}

const given = typeof args === 'string' ? fromText(args) : args ?? {}
const { task, check } = given
const missing = ['task', 'check'].filter(key => !given[key])
if (missing.length) throw new Error(`best-of needs a ${missing.join(' and a ')}. Give it ${meta.whenToUse}`)
const models = [given.models ?? []].flat()
const attempts = Number(given.attempts ?? Math.max(3, models.length))
if (!Number.isInteger(attempts) || attempts < 1 || attempts > 10) throw new Error('attempts must be a number from 1 to 10')

// The same words would bring much the same work each time.
const ANGLES = ['the smallest change that is right', 'the cause, wherever it lies', 'edge cases and errors', 'code that is easy to read']

phase('Attempt')
const labels = Array.from({ length: attempts }, (_, n) => `attempt ${n + 1}`)
const results = await pipeline(
  labels,
  (label, _, n) => agent(`${task}\n\nWhere you have a choice, put first ${ANGLES[n % ANGLES.length]}.`, {
    label,
    isolation: 'worktree',
    verify: check,
    model: models[n % models.length],
  }),
  async (_, label) => ({ label, patch: await diff(label) }))
const passed = results.filter(result => result?.patch.trim())
if (!passed.length) throw new Error(`none of the ${attempts} attempts made a change that passes ${check}`)

phase('Judge')
const room = Math.floor(60000 / passed.length)
const shown = ({ label, patch }) => `## ${label}\n${patch.slice(0, room)}${patch.length > room ? '\n[cut]' : ''}`
const verdict = passed.length === 1 ? { best: passed[0].label, why: 'No other made a change that passes the check.' } : await agent(
  `These attempts all pass \`${check}\`. None is applied to your files. Pick the one that does the task best: first ` +
  `right and complete, then simple. One that weakens a test to pass loses.\n\n# Task\n${task}\n\n${passed.map(shown).join('\n\n')}`, {
    label: 'judge',
    agentType: 'explore',
    schema: {
      type: 'object',
      properties: { why: { type: 'string' }, best: { type: 'string', enum: passed.map(it => it.label) } },
      required: ['why', 'best'],
    },
  })
if (!verdict) throw new Error('the judge failed, so nothing has landed. The attempts are kept')

phase('Land')
const { landed, left } = await land({ labels: [verdict.best], check, discard_others: true })
return { attempts, passed: passed.length, best: verdict.best, why: verdict.why.slice(0, 1000), landed: landed.length > 0, left }
