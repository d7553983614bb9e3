/*
 * Preloaded into a world's Node programs. Every cdktf command loads the code of `cdktf convert`, with two TypeScript
 * compilers, and two HCL tools in WebAssembly, which takes two seconds. Every synthesis loads a zip library.
 * Here each is loaded when it is first used.
 */
const Module = require('node:module');
const v8 = require('node:v8');

// These programs end before optimized WebAssembly has paid for its compilation.
v8.setFlagsFromString('--liftoff-only');

const RARELY_USED = ['@cdktf/hcl2cdk', '@cdktf/hcl2json', '@cdktf/hcl-tools'];
const load = Module.prototype.require;

Module.prototype.require = function (name) {
  if (name === 'archiver') return (...args) => load.call(this, name)(...args);
  if (!RARELY_USED.includes(name)) return load.call(this, name);
  // cdktf's bundle copies a module's own keys, but keeps its prototype.
  return Object.create(new Proxy({}, { get: (_, key) => key === '__esModule' || load.call(this, name)[key] }));
};
