// Takes the clock, chance and the time zone out of the language: a resumed run starts its script
// again, and must be asked the same things.
{
  const refuse = (what, remedy) => () => {
    throw new Error(`${what} differs from run to run, so a workflow could not resume. ${remedy}`)
  }
  const noClock = what => refuse(what, 'Pass the time in args')
  Math.random = refuse('Math.random()', 'Vary by the index instead')

  const Native = Date
  const dates = Native.prototype
  const hasZone = /^[+-]?\d{4,6}(-\d\d){0,2}$|(Z|UTC?|GMT|[ECMP][SD]T)\b|:[\d.]+\s*([AP]M\s*)?[+-]\d/i
  const parse = value => {
    const text = String(value).trim()
    return Native.parse(hasZone.test(text) ? text : text + (/\dT\d/.test(text) ? 'Z' : ' UTC'))
  }
  const Utc = function Date(...parts) {
    if (!new.target) noClock('Date()')()
    if (parts.length === 0) noClock('new Date()')()
    const [first] = parts
    const isText = typeof first === 'string' || first instanceof String || Array.isArray(first)
    const time = parts.length > 1 ? Native.UTC(...parts) : isText ? parse(first) : first
    return Reflect.construct(Native, [time], new.target)
  }
  globalThis.Date = Object.assign(Utc, { prototype: dates, now: noClock('Date.now()'), parse, UTC: Native.UTC })

  for (const name of Object.getOwnPropertyNames(dates)) {
    if (/^[gs]etUTC/.test(name)) dates[name.replace('UTC', '')] = dates[name]
  }
  delete dates.getYear
  delete dates.setYear
  dates.constructor = Utc
  dates.getTimezoneOffset = () => 0
  const part = (from, to) => function () {
    return this.toUTCString().split(' ').slice(from, to).join(' ')
  }
  dates.toString = dates.toLocaleString = dates.toUTCString
  dates.toDateString = dates.toLocaleDateString = part(0, 4)
  dates.toTimeString = dates.toLocaleTimeString = part(4)
}
