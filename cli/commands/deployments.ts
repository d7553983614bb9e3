import { Command } from 'commander';
import { deploymentsExitCode, readDeployments } from '../../lib/deployments/read';
import { deploymentsLayout } from '../../lib/deployments/render';
import { render } from '../../lib/report/format';
import { ExitCode } from '../../lib/support/errors';
import { openValidWorkloads } from '../inventory';
import { examples, formatOption, type FormatOptions, inventoryOption, type InventoryOptions } from '../options';
import { context, print } from '../terminal';

export const command = new Command('deployments')
  .description('Show what runs in each environment: the image, the pins, the result, the time and the pipeline.')
  .argument('[workloads...]', 'show only these')
  .option('--history', 'list the releases too: when, by whom, the digest and the result')
  .addOption(inventoryOption())
  .addOption(formatOption())
  .addHelpText('after', examples('runway deployments', 'runway deployments example-service --history --format json'))
  .action(async (names: string[], options: InventoryOptions & FormatOptions & { history?: boolean }) => {
    const { fleet, errors } = openValidWorkloads(options, names);
    const report = await readDeployments(fleet, { names, history: options.history }, context);
    print(render(report, options.format, deploymentsLayout));
    const isIncomplete = names.length === 0 && errors.length > 0;
    if (isIncomplete) context.warn('The report lacks the workloads that are invalid.');
    process.exitCode = isIncomplete ? ExitCode.failed : deploymentsExitCode(report);
  });
