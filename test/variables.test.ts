import { expect, test } from 'vitest';
import { Options } from '../src/protocol/options.ts';
import { readAs } from '../src/protocol/reading/lenient.ts';
import { settingsOf } from '../src/protocol/settings.ts';

test('variables and services are read as people type them', () => {
  expect(readAs(Options, { env: { PORT: 3000, DEBUG: true }, services: 'Postgres' })).toEqual({
    env: { PORT: '3000', DEBUG: 'true' },
    services: ['postgres'],
  });
  expect(() => readAs(Options, { services: ['postgres:16'] })).toThrow('services[0]: must be "postgres" or "redis"');
});

const OF_CI = { DATABASE_URL: 'postgres://localhost/shop', TZ: 'CET' };

test.for([
  [{ env: { TZ: 'UTC' } }, { ...OF_CI, TZ: 'UTC' }],
  [{ services: ['redis', 'postgres'] }, OF_CI],
  [{ gates: ['true'], env: { A: '1' } }, { A: '1' }],
  [{ services: [] }, {}],
  [{ services: ['redis'], env: { A: '1' } }, { A: '1' }],
])("CI's variables go with its services: %j", ([task, expected]) => {
  const base = { detected: { services: ['postgres'], env: OF_CI } };
  expect(settingsOf({ repo: '/shop', ...task }, { repos: {}, backends: {} }, { base, options: {} }).env).toEqual(
    expected,
  );
});
