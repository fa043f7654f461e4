export function doctor(_flags: object): never {
  throw new Error('doctor is not built yet.');
}
