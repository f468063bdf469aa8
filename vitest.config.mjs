import { defineConfig } from 'vitest/config';

// Each folder here needs more than Node and git, or a long time, and has a script of its own.
const suites = ['ecosystems', 'browser', 'fleet', 'soak'];
// `npm test` must take under five minutes on two cores: the units, and each interface from end to end.
const core = [
  'api,cli,content,every-backend,forges,integrity,java,known-objects,landing-runs,layers,lead,ledger,main-job,markdown',
  'mcp,notifications,package,properties,reading,staging-property,story,task,true-pass,undo,variables',
].map((names) => `test/{${names}}.test.ts`);
const test = { testTimeout: 300_000, hookTimeout: 120_000, expect: { poll: { timeout: 60_000, interval: 25 } } };

export default defineConfig({
  test: {
    maxWorkers: 3,
    projects: [
      { test: { ...test, name: 'core', include: core } },
      {
        test: {
          ...test,
          name: 'thorough',
          include: ['test/**/*.test.ts'],
          exclude: [...core, ...[...suites, 'claude'].map((name) => `test/${name}/**`)],
        },
      },
      {
        test: {
          ...test,
          name: 'claude',
          env: { INTRAY_TEST_BACKEND: 'claude' },
          include: [
            'test/claude/*.test.ts',
            'test/every-backend.test.ts',
            'test/sandbox/{files,network,redaction}.test.ts',
          ],
        },
      },
      ...suites.map((name) => ({ test: { ...test, name, include: [`test/${name}/**/*.test.ts`] } })),
    ],
  },
});
