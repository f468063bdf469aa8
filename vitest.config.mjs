import { defineConfig } from 'vitest/config';

// Each folder here needs more than Node and git, or a long time, and has a script of its own.
const suites = ['ecosystems', 'browser', 'fleet', 'soak'];
const test = { testTimeout: 300_000, hookTimeout: 120_000, expect: { poll: { timeout: 60_000, interval: 25 } } };

export default defineConfig({
  test: {
    maxWorkers: 3,
    projects: [
      {
        test: {
          ...test,
          name: 'core',
          include: ['test/**/*.test.ts'],
          exclude: [...suites, 'claude'].map((name) => `test/${name}/**`),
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
