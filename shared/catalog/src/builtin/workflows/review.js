export const meta = {
  name: 'review',
  description: 'Review a change with agents that work apart, and keep the findings that another confirms',
  whenToUse: '[WHAT TO REVIEW], or {target, base, angles, models}. By default, the uncommitted changes',
  phases: [{ title: 'Review' }, { title: 'Verify' }],
}

const given = typeof args === 'string' ? { target: args.trim() } : args ?? {}
const angles = [given.angles ?? ['logic and edge cases', 'security and loss of data', 'callers, contracts and tests']].flat()
const models = [given.models ?? []].flat()

// Reviewers can only read, so the script runs git for them.
async function change(base) {
  if (!/^\w[\w./~^@{}-]*$/.test(base)) throw new Error(`base must name a commit or branch, not ${base}`)
  const { ok, output } = await sh(`git diff --no-color --stat --patch --merge-base '${base}' -- && git ls-files --others --exclude-standard`)
  if (!ok && output.includes('bad object')) throw new Error('git sees no history, which the mode sandbox hides once a denied or secret file was tracked. Use another mode, or say what to review')
  if (!ok) throw new Error(`git cannot compare with ${base}. Say what to review instead. ${output.slice(0, 300)}`)
  if (!output.trim()) throw new Error(`nothing has changed since ${base}. Give review ${meta.whenToUse}`)
  return `this change. New files are listed last: read those, and any file whose diff is cut.\n${output}`
}
const subject = given.target && !given.base ? given.target : [given.target, await change(given.base ?? 'HEAD')].filter(Boolean).join(', in ')

const object = properties => ({ type: 'object', properties, required: Object.keys(properties) })
const SEVERITIES = ['high', 'medium', 'low']
const finding = object({
  file: { type: 'string' },
  line: { type: 'integer' },
  severity: { type: 'string', enum: SEVERITIES },
  claim: { type: 'string', description: 'What goes wrong, and for which input' },
})

phase('Review')
const reviews = await pipeline(angles, (angle, _, n) =>
  agent(`Review ${subject}\n\nLook for faults in ${angle}. Report only what would go wrong, and nothing of style.`, {
    label: angle,
    agentType: 'explore',
    model: models[n % models.length],
    schema: object({ findings: { type: 'array', maxItems: 15, items: finding } }),
  }))
if (!reviews.some(Boolean)) throw new Error('no reviewer came to an end')
const all = reviews.flatMap(review => review?.findings ?? [])
const places = [...Map.groupBy(all, it => `${it.file}:${it.line}`)]

// A verifier sees the claims about one line, and not who made them.
phase('Verify')
const verdicts = await pipeline(places, ([place, claims]) =>
  agent(`Read the code, and try to refute these claims about ${place}. Confirm only a fault that you can trace.\n` +
    [...new Set(claims.map(it => `- ${it.claim}`))].join('\n'), {
    label: place,
    agentType: 'explore',
    schema: object({
      fault: { type: 'string', description: 'In two sentences: what is wrong, or why nothing is' },
      confirmed: { type: 'boolean' },
    }),
  }))

const worst = claims => SEVERITIES.find(severity => claims.some(it => it.severity === severity))
const findings = places.flatMap(([place, claims], n) =>
  verdicts[n]?.confirmed ? [{ place, severity: worst(claims), fault: verdicts[n].fault.slice(0, 600) }] : [])
return {
  findings: findings.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity)),
  refuted: verdicts.filter(verdict => verdict?.confirmed === false).length,
  unverified: places.filter((_, n) => !verdicts[n]).map(([place]) => place),
  failed_reviewers: angles.filter((_, n) => !reviews[n]),
}
