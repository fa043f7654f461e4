import { convertAll } from '../deployment-config/conversion.ts';
import { readAllManifests } from '../manifest-file.ts';
import { type OutputFormat, printManifests } from '../manifest-output.ts';
import { warn } from '../terminal.ts';

export interface ConvertFlags {
  filename: string[];
  output: OutputFormat;
}

export async function convert({ filename, output }: ConvertFlags): Promise<void> {
  const conversions = await convertAll(await readAllManifests(filename));
  printManifests(
    conversions.map(({ manifest }) => manifest),
    output,
  );
  for (const { label, losses } of conversions.filter(({ losses }) => losses.length > 0)) {
    warn(`${label}:`);
    for (const loss of losses) warn(`  - ${loss}`);
  }
  if (!conversions.some(({ converted }) => converted)) warn('There was no DeploymentConfig to convert.');
}
