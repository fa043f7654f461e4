/** Names and messages come from the cluster and from files, so they must not be able to drive the terminal. */
export const plain = (text: string): string =>
  text.replace(/\s*\n\s*/g, ' ').replace(/[\p{Cc}\p{Bidi_Control}]/gu, '\ufffd');

export const say = (line = ''): void => void process.stdout.write(`${plain(line)}\n`);

export const warn = (line: string): void => void process.stderr.write(`${plain(line)}\n`);

/** JSON.stringify escapes only the lowest control characters. */
export function sayJson(value: unknown): void {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  process.stdout.write(`${JSON.stringify(value, null, 2).replace(/[\u007f-\u009f\p{Bidi_Control}]/gu, escaped)}\n`);
}

/** Columns padded as kubectl pads them. */
export function sayTable(rows: string[][], indent = ''): void {
  const widthOf = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const widths = (rows[0] ?? []).map((_, column) => widthOf(column));
  for (const row of rows)
    say(
      indent +
        row
          .map((cell, column) => cell.padEnd(widths[column] ?? 0))
          .join('   ')
          .trimEnd(),
    );
}
