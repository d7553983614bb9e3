import { readdirSync, rmSync, mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { openApp, synthesize } from '../../lib/cdktf/app';
import { outside, scratchFolder } from '../support/world';

const APP = `const { App, TerraformStack, TerraformHclModule } = require(${JSON.stringify(require.resolve('cdktf'))});
const app = new App();
new TerraformHclModule(new TerraformStack(app, 'own'), 'alerts', { source: './alerts' });
app.synth();`;

it('synthesizes an app with a local module that cdktf.json lists', async () => {
  const cwd = scratchFolder();
  try {
    const terraformModules = ['example/remote/google@1.0.0', { name: 'alerts', source: './alerts' }];
    writeFileSync(path.join(cwd, 'cdktf.json'), JSON.stringify({ app: 'node app.js', terraformModules }));
    writeFileSync(path.join(cwd, 'app.js'), APP);
    mkdirSync(path.join(cwd, 'alerts'));
    writeFileSync(path.join(cwd, 'alerts', 'main.tf'), '');
    const context = { ...outside, cwd, env: { ...outside.env, TMPDIR: cwd } };
    const [{ folder }] = await synthesize(await openApp('inventory', context), context);
    expect(readdirSync(folder, { recursive: true })).toContainEqual(expect.stringMatching(/^assets\/.*main\.tf$/));
  } finally {
    rmSync(cwd, { recursive: true });
  }
});
