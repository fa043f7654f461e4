/** A map that forgets what was set longest ago. For memory that only ever saves work. */
export class RecentMap<V> {
  private readonly entries = new Map<string, V>();

  constructor(private readonly capacity: number) {}

  get(key: string): V | undefined {
    return this.entries.get(key);
  }

  /** `undefined` forgets the key. */
  set(key: string, value: V | undefined): void {
    this.entries.delete(key);
    if (value !== undefined) this.entries.set(key, value);
    if (this.entries.size > this.capacity) this.entries.delete(this.entries.keys().next().value as string);
  }
}
