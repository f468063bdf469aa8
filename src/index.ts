export { openHome } from './client/api/open-home.ts';
export type * from './client/api/types.ts';
export { IntrayError } from './client/api/error.ts';
