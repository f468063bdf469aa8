import type { Ecosystem } from '../ecosystem.ts';
import { checks } from './checks.ts';
import { detection } from './detect.ts';
import { environment } from './environment.ts';
import { focus } from './focus.ts';
import { install } from './install.ts';
import { monorepos } from './monorepo/index.ts';
import { output } from './output.ts';
import { tests } from './tests.ts';

export const node: Ecosystem = {
  name: 'node',
  detection,
  install,
  monorepos,
  tests,
  focus,
  output,
  checks,
  environment,
};
