import { Command } from 'commander';
import { render } from '../../lib/report/format';
import { listSecrets, secretsExitCode, secretsLayout } from '../../lib/secrets/list';
import { setLayout, setSecret, valueInArgumentsError } from '../../lib/secrets/set';
import { ExitCode } from '../../lib/support/errors';
import { openValidWorkloads } from '../inventory';
import { examples, formatOption, type FormatOptions, inventoryOption, type InventoryOptions } from '../options';
import { context, print } from '../terminal';

type Options = InventoryOptions & FormatOptions;

const set = new Command('set')
  .summary("Give one of a service's secrets a new value, from standard input.")
  .description(
    "Give one of a service's secrets a new value, from standard input. A terminal does not show what is typed. The " +
      'value is UTF-8 text of at most 64 KiB. One line loses the newline at its end, and several lines are kept as they are.',
  )
  .argument('<workload>', "the workload's name")
  .argument('<name>', 'one of the names in its service.secrets')
  .requiredOption('--env <name>', 'the environment that gets the value')
  .addOption(inventoryOption())
  .addOption(formatOption())
  .allowExcessArguments()
  .addHelpText(
    'after',
    examples('runway secret set web API_KEY --env staging', 'runway secret set web TLS_KEY --env production < key.pem'),
  )
  .action(async (workload: string, name: string, options: Options & { readonly env: string }, { args }: Command) => {
    if (args.length > 2) throw valueInArgumentsError();
    const choice = { workload, environment: options.env, name };
    const report = await setSecret(openValidWorkloads(options, [workload]).fleet, choice, process.stdin, context);
    print(render(report, options.format, setLayout));
  });

const list = new Command('list')
  .description('Show which secrets have a value, since when, and which version serves. It reads no value.')
  .argument('[workloads...]', 'show only these')
  .option('--env <name>', 'show only this environment')
  .addOption(inventoryOption())
  .addOption(formatOption())
  .addHelpText('after', examples('runway secret list', 'runway secret list web --env production --format json'))
  .action(async (workloads: string[], options: Options & { readonly env?: string }) => {
    const { fleet, errors } = openValidWorkloads(options, workloads);
    const report = await listSecrets(fleet, { workloads, environment: options.env }, context.env);
    print(render(report, options.format, secretsLayout));
    const isIncomplete = workloads.length === 0 && errors.length > 0;
    if (isIncomplete) context.warn('The list lacks the workloads that are invalid.');
    process.exitCode = isIncomplete ? ExitCode.failed : secretsExitCode(report);
  });

export const command = new Command('secret')
  .description("Set and list the secrets of workloads' services.")
  .addHelpText('after', examples('runway secret set web API_KEY --env staging', 'runway secret list'))
  .addCommand(set)
  .addCommand(list);
