// The globals of a workflow script. This file's value is a function that takes the calls of
// realm.rs, and gives the two by which that moves the script on.
host => {
  const { parse, stringify } = JSON
  /** The steps that have not settled, by id. */
  const pending = new Map()
  let total = null
  let spent = 0
  let nestedCalls = 0

  /** The script's line that is running, as a stack trace spells it. */
  function here() {
    const { stack } = new Error()
    const start = typeof stack === 'string' ? stack.indexOf('workflow#') : -1
    return start < 0 ? '' : stack.slice(start, stack.indexOf(')', start))
  }

  /** JSON that Rust can read. Cutting a text may leave half an emoji, which is no character. */
  function toJson(value, replacer) {
    const json = stringify(value, replacer) ?? 'null'
    if (!json.includes('\\ud')) return json
    return json.replace(/\\(?:\\|(ud[89a-f]..))/g, (all, half) => (half ? '\ufffd' : all))
  }

  /** Keeps what JSON would turn into `{}` or refuse. */
  function whole(_, value) {
    if (value instanceof Set) return [...value]
    if (value instanceof Map) return Object.fromEntries(value)
    if (value instanceof Error || typeof value === 'bigint') return String(value)
    return value instanceof Promise ? '[a promise that was not awaited]' : value
  }

  function show(value) {
    if (typeof value !== 'object' || value instanceof Error) return String(value).toWellFormed()
    try {
      return toJson(value, whole)
    } catch {
      return '[an object that holds itself]'
    }
  }

  function step(name, values, schema) {
    const place = here()
    const id = host.step(name, toJson(values), schema ? toJson(schema) : undefined, place)
    const { promise, resolve } = Promise.withResolvers()
    pending.set(id, { resolve, place })
    return promise
  }

  /** Like `step`, but a bad call rejects as a failed one does. */
  function request(ask) {
    try {
      return ask()
    } catch (error) {
      return Promise.reject(error)
    }
  }

  function settle(id, isOk, text, spentNow) {
    const { resolve, place } = pending.get(id)
    pending.delete(id)
    spent = spentNow
    resolve(isOk ? parse(text) : Promise.reject(placed(new Error(text), place)))
  }

  function placed(error, place) {
    return Object.defineProperty(error, 'stack', { value: `    at ${place}\n` })
  }

  function optionsOf(name, options) {
    // A number is the index that `map` passes.
    if (options == null || typeof options === 'number') return {}
    if (typeof options === 'object' && !Array.isArray(options)) return options
    throw new TypeError(`${name}() takes its options as an object, not ${show(options).slice(0, 80)}`)
  }

  function listOf(name, items) {
    if (typeof items !== 'string' && items?.[Symbol.iterator]) return [...items]
    const got = items instanceof Promise ? 'a promise: await it first' : show(items).slice(0, 80)
    throw new TypeError(`${name}() takes a list, not ${got}`)
  }

  /** Takes each item through the stages. It counts, since `Promise.all` costs 1 KB for each item. */
  function each(name, items, stages) {
    const place = here()
    const results = listOf(name, items)
    const { promise, resolve } = Promise.withResolvers()
    let left = results.length
    if (left === 0) resolve(results)
    results.forEach(async (item, index) => {
      let value = null
      try {
        value = item instanceof Promise ? await item : item
        for (let stage = 0; stage < stages.length && value !== null; stage++) {
          value = await stages[stage](value, item, index)
        }
      } catch (error) {
        value = null
        host.dropped(error, place, ` (item ${index} of ${name}() is null)`)
      }
      results[index] = value
      if (--left === 0) resolve(results)
    })
    return promise
  }

  async function pipeline(items, ...stages) {
    if (stages.some(stage => typeof stage !== 'function')) {
      throw new TypeError('pipeline() takes a list and then functions, as in pipeline(files, file => agent(…))')
    }
    return each('pipeline', items, stages)
  }

  async function parallel(thunks) {
    return each('parallel', thunks, [thunk => (typeof thunk === 'function' ? thunk() : thunk)])
  }

  const log = (...values) => host.log(values.map(show).join(' '))
  const budget = Object.freeze({
    get total() { return total },
    spent: () => spent,
    remaining: () => (total === null ? Infinity : Math.max(0, total - spent)),
  })

  /** The globals that each script has for itself. `nested` is the name of one that another runs. */
  function ownGlobals(args, nested) {
    const titled = title => (nested ? `${nested}: ${show(title)}` : show(title))
    const caller = nested ? ++nestedCalls : 0
    let current = nested
    return {
      args,
      phase(title) {
        if (titled(title) !== current) host.phase((current = titled(title)))
      },
      agent: (prompt, options, index) => request(() => {
        // As a stage of a pipeline, it gets the item where the options would be.
        if (typeof index === 'number') options = undefined
        if (budget.remaining() === 0) throw new Error(`the budget of ${total} output tokens is spent`)
        if (prompt instanceof Promise) throw new TypeError('agent() takes a text, not a promise: await it first')
        const { schema, label, phase, ...rest } = optionsOf('agent', options)
        const names = { label: label == null ? null : show(label), phase: phase ? titled(phase) : current }
        return step('agent', { ...rest, ...names, prompt, caller }, schema)
      }),
      land: options => request(() => step('land', { ...optionsOf('land', options), caller })),
      diff: label => request(() => step('diff', { label, caller })),
      async workflow(which, itsArgs) {
        if (nested) throw new Error('workflow() nests one level only, and this script was run by another')
        const place = here()
        const json = itsArgs === undefined ? undefined : toJson(itsArgs)
        const { name, source } = await step('workflow', typeof which === 'object' ? { ...which } : { name: which })
        let title, script
        try {
          [title, script] = host.compile(name, source)
        } catch (error) {
          throw placed(error, place)
        }
        return script(ownGlobals(json && parse(json), title))()
      },
    }
  }

  Object.assign(globalThis, {
    pipeline,
    parallel,
    log,
    budget,
    console: { log, info: log, warn: log, error: log, debug: log },
    sh: (command, options) => request(() => step('sh', { ...optionsOf('sh', options), command })),
    glob: pattern => request(() => step('glob', { pattern })),
    ask: (question, options) => request(() => step('ask', { question, options })),
  })

  async function start(script, args, budgetTotal) {
    total = budgetTotal ?? null
    const own = ownGlobals(args && parse(args))
    Object.assign(globalThis, own)
    return toJson(await script(own)(), whole)
  }

  return { start, settle }
}
