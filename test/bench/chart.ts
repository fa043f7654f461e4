import { writeFileSync } from 'node:fs';

const [LEFT, BAR, ROW] = [250, 380, 28];

/** Draws labelled times as horizontal bars. */
export function writeChart(file: URL, title: string, bars: [label: string, seconds: number][]) {
  const longest = Math.max(...bars.map(([, seconds]) => seconds));
  const rows = bars.map(([label, seconds], index) => {
    const [y, width] = [44 + index * ROW, Math.round((seconds / longest) * BAR)];
    const colour = label.startsWith('Windlass') ? '#0969da' : '#8c959f';
    return `<text x="${LEFT - 10}" y="${y + 14}" text-anchor="end">${label}</text><rect x="${LEFT}" y="${y}" width="${width}" height="20" fill="${colour}"/><text x="${LEFT + width + 8}" y="${y + 14}">${seconds.toFixed(1)} s</text>`;
  });
  const svg = [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${LEFT + BAR + 70}" height="${54 + bars.length * ROW}" font-family="sans-serif" font-size="13" role="img">`,
    `<title>${title}</title><rect width="100%" height="100%" fill="#fff"/><text x="12" y="24" font-weight="bold">${title}</text>`,
    ...rows,
    '</svg>\n',
  ];
  writeFileSync(file, svg.join('\n'));
}
