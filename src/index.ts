export { openHome } from './client/api/open-home.ts';
export type * from './client/api/types.ts';
export { Fault as IntrayError } from './system/errors.ts';
