export const meta = {
  name: 'map',
  description: 'Do one task for many files or items, each in a copy, and land what passes the check',
  whenToUse: 'GLOB… TASK --check COMMAND, or {task, check, glob | files | items, group, verify, write_scope, model}',
  phases: [{ title: 'Change' }, { title: 'Land' }],
}

// As plain text: "src/**/*.js lib/*.js Use const for var --check npm test".
function fromText(text) {
  const [words, check] = text.trim().split(/\s*--check[\s=]+(.*)/s)
  const [, globs, task] = words.match(/^((?:\S*[*?/.]\S+\s+|\S*\*\s+)*)(.*)/s)
  return { glob: globs.match(/\S+/g), task, check: check?.replace(/^(["'])((?:(?!\1).)*)\1$/, '$2') }
}

const given = typeof args === 'string' ? fromText(args) : args ?? {}
const { task, check, model, verify = check } = given
const needs = { 'a glob, files or items': given.glob ?? given.files ?? given.items, 'a task': task, 'a check': check }
const missing = Object.keys(needs).filter(need => !needs[need])
if (missing.length) throw new Error(`map needs ${missing.join(' and ')}. Give it ${meta.whenToUse}`)

const matches = await Promise.all([given.glob ?? []].flat().map(pattern => glob(pattern)))
const files = [...new Set([given.files ?? [], ...matches].flat())]
const items = files.length ? files : [given.items ?? []].flat()
if (!items.length) throw new Error(given.glob ? `no file matches ${given.glob}` : 'the list is empty')

// Each agent pays for its instructions and a run of `verify`, so files go in groups.
const size = Number(given.group ?? (files.length ? Math.min(5, Math.ceil(files.length / 4)) : 1))
if (!Number.isInteger(size) || size < 1 || size > 100) throw new Error('group must be a number from 1 to 100')
const groups = Array.from({ length: Math.ceil(items.length / size) }, (_, n) => items.slice(n * size, (n + 1) * size))
const text = item => (typeof item === 'string' ? item : JSON.stringify(item))
const labelOf = (group, n) => `${n + 1} ${text(group[0]).split('/').pop().slice(0, 40)}`.replace(/\s+/g, ' ').trim()
const asGlob = path => path.replace(/[*?[\]]/g, '[$&]').replace(/^[~!]|[{}]/g, '?')

const change = (group, n, attached) =>
  agent(`${task}\n\nDo this for the following only. Other agents have the rest.\n${group.map(text).join('\n')}`, {
    label: labelOf(group, n),
    isolation: 'worktree',
    verify,
    model,
    files: attached,
    write_scope: [files.length ? group.map(asGlob) : [], given.write_scope ?? []].flat(),
  })

// Attached files save a round. If they are too large or do not exist yet, the agent does without.
phase('Change')
const reports = await pipeline(groups, (group, _, n) =>
  files.length ? change(group, n, group).catch(() => change(group, n, [])) : change(group, n, []))

phase('Land')
const { landed, left, check: checked } = await land({ check })
const problems = groups.flatMap((group, n) => {
  const why = reports[n] === null ? 'its agent failed' : left.find(it => it.label === labelOf(group, n))?.why
  return why ? [{ items: group, why }] : []
})
return {
  items: items.length,
  agents: groups.length,
  landed: landed.length,
  check: checked && (checked.passed ? 'passed' : checked.output.slice(-2000)),
  changed_nothing: groups.length - landed.length - problems.length,
  not_landed: problems.length,
  first_problems: problems.slice(0, 20),
}
