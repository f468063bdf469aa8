/** Whether a value is a version, such as "5.10.2", "33.0-jre" or "2.0.0.Final". */
export function isVersion(value: string): boolean {
  return /^\d+(\.\d+)*([.-][A-Za-z\d]+){0,3}$/.test(value);
}
