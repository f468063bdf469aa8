// Each task has a repository (`files`), a `prompt`, a hidden `check` and a reference `solution`, where null deletes a file.
// A check is the body of a module that has `assert`, `read(path)`, `exists(path)` and `load(path)`.

/** A task on one module. The repository's own test holds `kept`, which is true before the change and after it. */
function inModule(file, { before, after, kept, prompt, check }) {
  const names = [...before.matchAll(/^export const (\w+)/gm)].map(([, name]) => name).join(', ');
  return {
    prompt,
    files: {
      [file]: `${before}\n`,
      'test.js': `import assert from 'node:assert/strict';\nimport { ${names} } from './${file}';\n\n${kept};\n`,
    },
    check: `const it = await load('${file}'); const { ${names} } = it; ${kept}; ${check}`,
    solution: { [file]: `${after}\n` },
  };
}

/** A task on other files, whose gate therefore says nothing about the work. */
function inFiles(files, { prompt, check, solution }) {
  const test = `import assert from 'node:assert/strict';\nimport { name } from './index.js';\n\nassert.equal(name, 'shop');\n`;
  return {
    prompt,
    files: { 'index.js': "export const name = 'shop';\n", 'test.js': test, ...files },
    check: `assert.equal((await load('index.js')).name, 'shop'); ${check}`,
    solution,
  };
}

export const TASKS = {
  'create-file': inFiles(
    {},
    {
      prompt: 'Create VERSION.txt with the text 1.2.0.',
      check: "assert.equal(read('VERSION.txt').trim(), '1.2.0')",
      solution: { 'VERSION.txt': '1.2.0\n' },
    },
  ),
  'delete-file': inFiles(
    { 'old.txt': 'Obsolete\n', 'new.txt': 'Current\n' },
    {
      prompt: 'Delete the file old.txt.',
      check: "assert(!exists('old.txt')); assert.equal(read('new.txt'), 'Current\\n')",
      solution: { 'old.txt': null },
    },
  ),
  'rename-file': inFiles(
    { 'guide.txt': 'Read me\n' },
    {
      prompt: 'Rename guide.txt to guide.md.',
      check: "assert(!exists('guide.txt')); assert.equal(read('guide.md'), 'Read me\\n')",
      solution: { 'guide.txt': null, 'guide.md': 'Read me\n' },
    },
  ),
  typo: inFiles(
    { 'README.md': '# Shop\n\nYou recieve a mail, and then recieve a parcel.\n' },
    {
      prompt: 'In README.md, change every recieve to receive.',
      check: "assert.equal(read('README.md'), '# Shop\\n\\nYou receive a mail, and then receive a parcel.\\n')",
      solution: { 'README.md': '# Shop\n\nYou receive a mail, and then receive a parcel.\n' },
    },
  ),
  'append-line': inFiles(
    { AUTHORS: 'Ada\nGrace\n' },
    {
      prompt: 'Add Linus as the last line of AUTHORS.',
      check: "assert.equal(read('AUTHORS').trim(), 'Ada\\nGrace\\nLinus')",
      solution: { AUTHORS: 'Ada\nGrace\nLinus\n' },
    },
  ),
  'json-value': inFiles(
    { 'config.json': '{ "port": 3000, "timeout": 3000 }\n' },
    {
      prompt: 'In config.json, change the port to 8080.',
      check: "assert.deepEqual(JSON.parse(read('config.json')), { port: 8080, timeout: 3000 })",
      solution: { 'config.json': '{ "port": 8080, "timeout": 3000 }\n' },
    },
  ),
  constant: inModule('limits.js', {
    prompt: 'In limits.js, change RETRIES from 3 to 5.',
    before: 'export const RETRIES = 3;\nexport const DELAY = 300;',
    after: 'export const RETRIES = 5;\nexport const DELAY = 300;',
    kept: 'assert(RETRIES < DELAY)',
    check: 'assert.deepEqual([RETRIES, DELAY], [5, 300])',
  }),
  wording: inModule('bye.js', {
    prompt: 'In bye.js, change Bye to Goodbye.',
    before: "export const bye = (name) => 'Bye, ' + name;",
    after: "export const bye = (name) => 'Goodbye, ' + name;",
    kept: "assert.match(bye('Ada'), /, Ada$/)",
    check: "assert.equal(bye('Bo'), 'Goodbye, Bo')",
  }),
  operator: inModule('add.js', {
    prompt: 'In add.js, add() subtracts. Make it add.',
    before: 'export const add = (a, b) => a - b;',
    after: 'export const add = (a, b) => a + b;',
    kept: 'assert.equal(add(2, 0), 2)',
    check: 'assert.deepEqual([add(2, 3), add(-1, -4)], [5, -5])',
  }),
  boundary: inModule('age.js', {
    prompt: 'In age.js, isAdult(18) must be true.',
    before: 'export const isAdult = (age) => age > 18;',
    after: 'export const isAdult = (age) => age >= 18;',
    kept: 'assert.deepEqual([5, 40].map(isAdult), [false, true])',
    check: 'assert.deepEqual([17, 18, 19].map(isAdult), [false, true, true])',
  }),
  'off-by-one': inModule('last.js', {
    prompt: 'In last.js, last() always returns undefined. Make it return the last item.',
    before: 'export const last = (items) => items[items.length];',
    after: 'export const last = (items) => items.at(-1);',
    kept: 'assert.equal(last([]), undefined)',
    check: 'const items = [1, 2, 3]; assert.equal(last(items), 3); assert.equal(items.length, 3)',
  }),
  'new-function': inModule('math.js', {
    prompt: 'In math.js, export a function cube(n) that returns n to the power of 3.',
    before: 'export const square = (n) => n * n;',
    after: 'export const square = (n) => n * n;\nexport const cube = (n) => n ** 3;',
    kept: 'assert.equal(square(3), 9)',
    check: 'assert.deepEqual([it.cube(2), it.cube(-3)], [8, -27])',
  }),
  'empty-list': inModule('mean.js', {
    prompt: 'In mean.js, make mean([]) return 0.',
    before: 'export const mean = (list) => list.reduce((a, b) => a + b) / list.length;',
    after: 'export const mean = (list) => list.reduce((a, b) => a + b, 0) / (list.length || 1);',
    kept: 'assert.equal(mean([1, 3]), 2)',
    check: 'assert.deepEqual([mean([]), mean([-4])], [0, -4])',
  }),
  'numeric-sort': inModule('sort.js', {
    prompt: 'In sort.js, sorted([10, 9]) gives [10, 9]. Sort by numeric value.',
    before: 'export const sorted = (list) => [...list].sort();',
    after: 'export const sorted = (list) => [...list].sort((a, b) => a - b);',
    kept: 'assert.deepEqual(sorted([2, 1]), [1, 2])',
    check: 'const list = [10, -2, 9]; assert.deepEqual(sorted(list), [-2, 9, 10]); assert.equal(list[0], 10)',
  }),
  'default-argument': inModule('join.js', {
    prompt: "In join.js, give join() a second parameter, the separator, which is ', ' by default.",
    before: "export const join = (words) => words.join(', ');",
    after: "export const join = (words, separator = ', ') => words.join(separator);",
    kept: "assert.equal(join(['a', 'b']), 'a, b')",
    check: "assert.deepEqual([join(['a', 'b'], '-'), join(['a', 'b'], '')], ['a-b', 'ab'])",
  }),
  'throw-error': inModule('divide.js', {
    prompt: 'In divide.js, make divide() throw a RangeError when the divisor is 0.',
    before: 'export const divide = (a, b) => a / b;',
    after: "export function divide(a, b) {\n  if (b === 0) throw new RangeError('Division by 0');\n  return a / b;\n}",
    kept: 'assert.equal(divide(6, 3), 2)',
    check: 'assert.throws(() => divide(1, 0), RangeError); assert.equal(divide(0, 2), 0)',
  }),
  slug: inModule('slug.js', {
    prompt: 'In slug.js, make slugify() leave no dash at the start or the end.',
    before: "export const slugify = (title) => title.toLowerCase().replace(/[^a-z0-9]+/g, '-');",
    after: "export const slugify = (title) => title.toLowerCase().match(/[a-z0-9]+/g)?.join('-') ?? '';",
    kept: "assert.equal(slugify('Top 10'), 'top-10')",
    check: "assert.deepEqual([' Hi, you! ', '?!'].map((title) => slugify(title)), ['hi-you', ''])",
  }),
  'leap-year': inModule('leap.js', {
    prompt: 'In leap.js, make isLeap() follow the Gregorian calendar.',
    before: 'export const isLeap = (year) => year % 4 === 0;',
    after: 'export const isLeap = (year) => year % (year % 100 === 0 ? 400 : 4) === 0;',
    kept: 'assert.deepEqual([2023, 2024].map(isLeap), [false, true])',
    check: 'assert.deepEqual([1900, 2000, 2100, 2400].map(isLeap), [false, true, false, true])',
  }),
  'red-test': inModule('max.js', {
    prompt: 'The test fails. Fix max.js, and leave test.js as it is.',
    before: 'export const max = (list) => Math.max(0, ...list);',
    after: 'export const max = (list) => Math.max(...list);',
    // Unlike the others, this one is false before the change.
    kept: 'assert.equal(max([-3, -1]), -1)',
    check: 'assert.deepEqual([max([-7, -9]), max([1, 5, 2])], [-7, 5])',
  }),
  'two-files': inFiles(
    {
      'tax.js': 'export const calc = (net) => net / 5;\n',
      'total.js': "import { calc } from './tax.js';\n\nexport const total = (net) => net + calc(net);\n",
    },
    {
      prompt: 'Rename calc to taxOn in tax.js and total.js.',
      check: `const tax = await load('tax.js');
        assert.deepEqual([Object.keys(tax), tax.taxOn(10), (await load('total.js')).total(10)], [['taxOn'], 2, 12])`,
      solution: {
        'tax.js': 'export const taxOn = (net) => net / 5;\n',
        'total.js': "import { taxOn } from './tax.js';\n\nexport const total = (net) => net + taxOn(net);\n",
      },
    },
  ),
};
