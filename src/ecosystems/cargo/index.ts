import type { Ecosystem } from '../ecosystem.ts';
import { checks } from './checks.ts';
import { detection } from './detect.ts';
import { environment } from './environment.ts';
import { focus } from './focus.ts';
import { install } from './install.ts';
import { monorepos } from './monorepo.ts';
import { output } from './output.ts';
import { tests } from './tests.ts';

export const cargo: Ecosystem = {
  name: 'cargo',
  detection,
  install,
  monorepos,
  tests,
  focus,
  output,
  checks,
  environment,
};
