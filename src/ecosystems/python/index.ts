import type { Ecosystem } from '../ecosystem.ts';
import { checks } from './checks.ts';
import { detection } from './detect.ts';
import { environment } from './environment.ts';
import { focus } from './focus.ts';
import { install } from './install.ts';
import { output } from './output.ts';
import { tests } from './tests.ts';

export const python: Ecosystem = { name: 'python', detection, install, tests, focus, output, checks, environment };
