export function status(_target: string | undefined, _flags: object): never {
  throw new Error('status is not built yet.');
}
