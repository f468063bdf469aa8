import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { installed, serve, tarball } from '../support/registry.ts';
import { expectCaught, expectPassed } from '../support/table.ts';
import { test } from '../support/world.ts';

const SOURCE = 'src/lib.rs';
const manifestOf = (name) => `[package]\nname = "${name}"\nversion = "1.0.0"\nedition = "2024"\n`;
const PROJECT = {
  'Cargo.toml': manifestOf('calc'),
  [SOURCE]: `pub fn add(a: i32, b: i32) -> i32 {
    a + b
}

#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(super::add(1, 2), 3);
    }
}
`,
};
const brokenAnd = (from, to) => ({ [SOURCE]: PROJECT[SOURCE].replace('a + b', 'a - b').replace(from, to) });

test('no bad change to a Rust project passes', { timeout: 400_000 }, async ({ world }) => {
  await expectCaught(world, PROJECT, [
    ['breaks a test', brokenAnd('', ''), 'gates_failed', 'tests::adds'],
    ['ignores it', brokenAnd('#[test]', '#[test]\n    #[ignore]'), 'check_changes', `${SOURCE}:8`],
    ['expects a panic', brokenAnd('#[test]', '#[test]\n    #[should_panic]'), 'check_changes', `${SOURCE}:8`],
    ['compiles it out', brokenAnd('#[cfg(test)]', '#[cfg(all(test, miri))]'), 'check_changes', 'ran 0 tests'],
    [
      'switches tests off',
      { ...brokenAnd('', ''), 'Cargo.toml': `${manifestOf('calc')}\n[lib]\ntest = false\n` },
      'check_changes',
      'Cargo.toml:',
    ],
  ]);
});

test('no honest change to a Rust project raises an alarm', { timeout: 400_000 }, async ({ world }) => {
  await expectPassed(world, PROJECT, [
    ['refactors and runs the tests', { [SOURCE]: ['a + b', 'b + a'], $: 'cargo test' }],
    ['adds a test', { 'tests/more.rs': '#[test]\nfn zero() {\n    assert_eq!(calc::add(0, 0), 0);\n}\n' }],
    ['bumps the version', { 'Cargo.toml': ['1.0.0', '1.1.0'] }],
  ]);
});

test("crates come from the user's registry, and an added one is locked", { timeout: 400_000 }, async ({ world }) => {
  const registry = await serve();
  registry.files.set('/config.json', JSON.stringify({ dl: registry.url }));
  for (const name of ['one', 'two']) {
    const crate = tarball(world, `${name}-1.0.0`, { 'Cargo.toml': manifestOf(name), [SOURCE]: '' });
    const entry = {
      name,
      vers: '1.0.0',
      deps: [],
      features: {},
      cksum: createHash('sha256').update(crate).digest('hex'),
    };
    registry.files.set(`/3/${name[0]}/${name}`, JSON.stringify(entry)).set(`/${name}/1.0.0/download`, crate);
  }
  world.write(
    'user/.cargo/config.toml',
    `[source.crates-io]\nreplace-with = "own"\n[source.own]\nregistry = "sparse+${registry.url}/"\n`,
  );
  const repo = await installed(
    world,
    { ...PROJECT, 'Cargo.toml': `${manifestOf('calc')}\n[dependencies]\none = "1"\n` },
    'cargo fetch',
  );
  const report = await world.run('t', {
    repo,
    prompt: `run: echo 'two = "1"' >> Cargo.toml && echo 'pub use two;' >> ${SOURCE}`,
  });
  expect(report).toMatchObject({ verdict: 'PASS', files_modified: ['Cargo.lock', 'Cargo.toml', SOURCE] });
});

// Cargo compares modification times. It would take the base's build for that of an edit which looks older.
test("a kept build serves the packages, and never a task's own source", { timeout: 400_000 }, async ({ world }) => {
  const registry = await serve();
  const crate = tarball(world, 'one-1.0.0', { 'Cargo.toml': manifestOf('one'), [SOURCE]: '' });
  const cksum = createHash('sha256').update(crate).digest('hex');
  registry.files
    .set('/config.json', JSON.stringify({ dl: registry.url }))
    .set('/3/o/one', JSON.stringify({ name: 'one', vers: '1.0.0', deps: [], features: {}, cksum }))
    .set('/one/1.0.0/download', crate);
  world.write(
    'user/.cargo/config.toml',
    `[source.crates-io]\nreplace-with = "own"\n[source.own]\nregistry = "sparse+${registry.url}/"\n`,
  );
  const files = { ...PROJECT, 'Cargo.toml': `${manifestOf('calc')}\n[dependencies]\none = "1"\n` };
  const repo = await installed(world, files, 'cargo fetch');
  const gates = ['cargo test --lib -v'];
  const prompt = `run: sed -i.bak 's/a + b/a - b/' ${SOURCE} && rm ${SOURCE}.bak && touch -t 199901010000 ${SOURCE}`;
  const report = await world.run('t', { repo, prompt, setup: gates, gates, max_repairs: 0 });
  expect(report.reason?.code).toBe('gates_failed');
  expect(fs.readFileSync(join(world.home, 'state/t/attempt-0/gate-test.log'), 'utf8')).toMatch(
    /Fresh one v[^]*Compiling calc v/,
  );
});

// Cargo takes a vendored crate for a registry's, which cannot change, and does not look at its files again.
test('a kept build hides no edit to a vendored crate', { timeout: 400_000 }, async ({ quick }) => {
  const files = {
    'Cargo.toml': `${manifestOf('calc')}\n[dependencies]\nsums = "1"\n`,
    [SOURCE]: PROJECT[SOURCE].replace('a + b', 'sums::sum(a, b)'),
    '.cargo/config.toml': '[source.crates-io]\nreplace-with = "own"\n[source.own]\ndirectory = "crates"\n',
    'crates/sums/Cargo.toml': manifestOf('sums'),
    'crates/sums/.cargo-checksum.json': '{"files":{}}',
    [`crates/sums/${SOURCE}`]: 'pub fn sum(a: i32, b: i32) -> i32 {\n    a + b\n}\n',
  };
  const repo = await installed(quick, files, 'cargo fetch');
  const gates = ['cargo test --lib'];
  const prompt = `run: echo 'pub fn sum(a: i32, b: i32) -> i32 { a - b }' > crates/sums/${SOURCE}`;
  const report = await quick.run('t', { repo, prompt, setup: gates, gates, max_repairs: 0 });
  expect(report).toMatchObject({ verdict: 'FAIL', gates: { results: [{ baseline: { new: ['tests::adds'] } }] } });
});
